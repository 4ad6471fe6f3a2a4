"""An AgentSpeak parser and interpreter with Jason's semantics."""
