"""Tests of the parts: the pytest plugin, spies, mock peers and scripts."""
