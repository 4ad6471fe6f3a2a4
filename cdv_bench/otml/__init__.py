"""OTML scripts and index files, with the bench's bus as their facilitator."""
