"""Each module lists its `COMMANDS`, which import their work only when they are called.

A module with a `GROUP`, which is a line of help, offers them under its own name.
"""
