"""The folder that goes first on the PYTHONPATH of the controller's processes."""
