"""The internal actions, one module for each subject."""
