"""Coverage closure: tests aimed at what is still untried."""
