"""Abstract tests, and the draws that turn them into scenarios."""
