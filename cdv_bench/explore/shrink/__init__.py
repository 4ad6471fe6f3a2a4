"""Reducing a failing test to the fewest actions and plainest values that still show it."""
