"""URDF, xacro, SDF and meshes, read into one description of the world."""
