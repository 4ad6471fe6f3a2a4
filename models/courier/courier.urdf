<?xml version="1.0"?>
<!-- Two driven wheels of radius 0.1 m, 0.4 m apart, and a frictionless caster behind.
     base_link is midway between the wheels, with x forward. -->
<robot name="courier">
  <material name="shell"><color rgba="0.92 0.93 0.95 1"/></material>
  <material name="dark"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="accent"><color rgba="0.16 0.47 0.78 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="-0.07 0 0.08"/><mass value="25"/>
      <inertia ixx="0.6" iyy="0.6" izz="0.9" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <!-- The widest circle of this sphere is the footprint; distances to a sphere are the cheapest. -->
    <collision><origin xyz="0 0 0.22"/><geometry><sphere radius="0.3"/></geometry></collision>
    <visual><origin xyz="0 0 0.17"/><geometry><cylinder radius="0.3" length="0.36"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.28 0 0.26"/><geometry><box size="0.04 0.16 0.06"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="-0.03 0 0.43"/><geometry><box size="0.3 0.3 0.16"/></geometry><material name="accent"/></visual>
  </link>

  <joint name="left_wheel" type="continuous">
    <parent link="base_link"/><child link="left_tyre"/><origin xyz="0 0.2 0"/><axis xyz="0 1 0"/>
    <limit effort="20" velocity="20"/>
  </joint>
  <link name="left_tyre">
    <inertial>
      <origin xyz="0 0 0"/><mass value="1"/>
      <inertia ixx="0.003" iyy="0.005" izz="0.003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.1" length="0.11"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.1"/></geometry></collision>
  </link>

  <joint name="right_wheel" type="continuous">
    <parent link="base_link"/><child link="right_tyre"/><origin xyz="0 -0.2 0"/><axis xyz="0 1 0"/>
    <limit effort="20" velocity="20"/>
  </joint>
  <link name="right_tyre">
    <inertial>
      <origin xyz="0 0 0"/><mass value="1"/>
      <inertia ixx="0.003" iyy="0.005" izz="0.003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.1" length="0.11"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.1"/></geometry></collision>
  </link>

  <joint name="caster_mount" type="fixed">
    <parent link="base_link"/><child link="caster"/><origin xyz="-0.2 0 -0.06"/>
  </joint>
  <link name="caster">
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.04"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.04"/></geometry></collision>
  </link>
  <gazebo reference="caster"><mu1>0</mu1><mu2>0</mu2></gazebo>

  <joint name="laser_mount" type="fixed">
    <parent link="base_link"/><child link="laser"/><origin xyz="0 0 0.2"/>
  </joint>
  <link name="laser"/>
</robot>
