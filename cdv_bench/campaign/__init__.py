"""Running one test, and the loops around that: pool, store, closure, search, mutation."""
