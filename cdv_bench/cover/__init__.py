"""Code, state, assertion and functional coverage."""
