"""Coverage-driven verification of robot controllers that work next to people."""
