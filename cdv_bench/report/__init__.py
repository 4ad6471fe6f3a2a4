"""Views of a stored campaign."""
