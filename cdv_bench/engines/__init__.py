"""The physical world, on MuJoCo or Gazebo. The only layer that imports either."""

ENGINES = ("mujoco", "gazebo")
