"""One module per command, each with `register(app)`. They import their work when called."""
