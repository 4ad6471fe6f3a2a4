"""Drives straight ahead, and stops while the depth image shows something in the way."""

import numpy as np
from geometry_msgs.msg import Twist
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image

SPEED = 0.7  # m/s
CAMERA_HEIGHT = 0.55  # m: it looks straight ahead
HALF_WIDTH = 0.7  # m: the robot's own 0.3, and room to pass
STOP_DEPTH = 1.4  # m: enough to brake in, and a crouching person's knees are nearer than their head
LEAST_PIXELS = 4  # fewer are taken for noise
TIMEOUT = Duration(seconds=0.3)  # of a clear image: a silent camera must stop the robot


class DepthStop(Node):
    def __init__(self):
        super().__init__("depth_stop")
        # Whatever is lower than this many metres is taken for the floor, or for a ramp.
        self.declare_parameter("min_height", 0.4)
        self.camera = None
        self.clear_until = None
        self.command = self.create_publisher(Twist, "cmd_vel", 10)
        sensor = qos_profile_sensor_data
        self.create_subscription(CameraInfo, "depth/camera_info", self.on_info, sensor)
        self.create_subscription(Image, "depth/image_raw", self.on_image, sensor)
        self.create_timer(0.05, self.drive)

    def on_info(self, info):
        self.camera = info

    def on_image(self, image):
        if self.camera is None:
            return
        fx, _, cx, _, fy, cy = self.camera.k[:6]
        depths = np.frombuffer(image.data, np.float32).reshape(image.height, image.width)
        rows, columns = np.nonzero(np.isfinite(depths) & (depths < STOP_DEPTH))
        ahead = depths[rows, columns]
        aside = (columns - cx) / fx * ahead
        height = CAMERA_HEIGHT - (rows - cy) / fy * ahead
        in_the_way = (abs(aside) < HALF_WIDTH) & (height > self.get_parameter("min_height").value)
        too_near = np.isneginf(depths)  # as REP 118 has it
        is_clear = in_the_way.sum() + too_near.sum() < LEAST_PIXELS
        self.clear_until = Time.from_msg(image.header.stamp) + TIMEOUT if is_clear else None

    def drive(self):
        twist = Twist()
        if self.clear_until is not None and self.get_clock().now() < self.clear_until:
            twist.linear.x = SPEED
        self.command.publish(twist)
