"""The stage of a running test, with its command buffer and its recorder."""
