"""Mutation scores: how many planted faults a campaign, or a pytest suite, notices."""
