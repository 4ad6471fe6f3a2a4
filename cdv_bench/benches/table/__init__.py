"""The table-assembly bench: a robot hands four legs to a person."""
