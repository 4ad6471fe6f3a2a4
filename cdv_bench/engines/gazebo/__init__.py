"""The Gazebo engine: its world file, its server, and the user's own plugins on it."""
