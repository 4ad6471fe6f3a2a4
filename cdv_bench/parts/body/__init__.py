"""A person's body: its skeleton, its gait, and the planning of what it is asked to do."""
