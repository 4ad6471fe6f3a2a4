"""Time, messages, traces and errors: what every other layer stands on."""
