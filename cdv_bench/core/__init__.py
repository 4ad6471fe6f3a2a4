"""Time, messages, traces, terms and errors: what every other layer stands on."""
