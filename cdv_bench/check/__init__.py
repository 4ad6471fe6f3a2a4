"""Signal expressions, automata and protocols: from a trace to verdicts."""
