"""The `rare` method: importance sampling, with a proposal that is learnt from the margin."""
