"""Many tests: choosing, running, keeping and resuming them, and checking recordings."""
