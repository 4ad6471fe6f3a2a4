"""Sensors that are mounted on a link: cameras, lidars, range sensors, IMUs and bumpers."""
