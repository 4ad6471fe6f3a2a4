"""The loops that choose tests from results: closure, search, shrinking and mutation."""
