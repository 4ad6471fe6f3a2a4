"""An AgentSpeak interpreter with the semantics of Jason."""
