"""The files that a rosbag2 recorder writes, whole or as a killed one leaves them."""
