"""Worst-case search: tests aimed at the smallest margin."""
