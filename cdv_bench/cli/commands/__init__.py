"""Each module lists its `COMMANDS`, which import their work when called."""
