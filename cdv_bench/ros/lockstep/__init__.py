"""The `rclpy` attachment: unmodified nodes on a simulated graph, in simulated time."""
