"""The `process` attachment: any executable or launch file, over real DDS."""
