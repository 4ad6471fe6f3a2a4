"""Getting started: a first bench of your own, and a check of what is installed."""
