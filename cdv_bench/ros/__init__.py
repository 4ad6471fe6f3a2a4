"""ROS 2: topics, attachments and recordings. The only layer that imports rclpy."""
