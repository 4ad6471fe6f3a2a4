"""Interaction protocols as constrained global types: their monitors and projections."""
