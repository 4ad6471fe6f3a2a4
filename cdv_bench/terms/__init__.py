"""Logic terms, their unification and their syntax."""
