"""A body tracker: what a camera sees of people, how it tells them apart, and what it sends."""
