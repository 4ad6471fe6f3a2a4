"""The loops that choose tests from results: closure, search, estimates, shrinking and mutation."""
