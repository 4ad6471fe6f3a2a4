"""The results folder, and what is done with stored results alone."""
