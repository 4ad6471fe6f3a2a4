"""Recordings: writing a test as a bag, and turning a bag or a live graph into a trace."""
