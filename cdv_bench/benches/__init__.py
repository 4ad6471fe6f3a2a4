"""The built-in benches. They use only the names that any user has."""
