<?xml version="1.0"?>
<!-- A six-axis arm with a parallel gripper. With every joint at zero it points straight up. -->
<robot name="six_axis_arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="shell"><color rgba="0.88 0.89 0.9 1"/></material>
  <material name="accent"><color rgba="0.1 0.55 0.5 1"/></material>
  <material name="dark"><color rgba="0.2 0.22 0.25 1"/></material>

  <!-- A link is as heavy as a solid cylinder of this mass, length and radius. -->
  <xacro:macro name="mesh_link" params="name mass length radius colour">
    <link name="${name}">
      <inertial>
        <origin xyz="0 0 ${length / 2}"/><mass value="${mass}"/>
        <xacro:property name="across" value="${mass * (3 * radius**2 + length**2) / 12}"/>
        <inertia ixx="${across}" iyy="${across}" izz="${mass * radius**2 / 2}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <visual><geometry><mesh filename="meshes/${name}.stl"/></geometry><material name="${colour}"/></visual>
      <collision><geometry><mesh filename="meshes/${name}.stl"/></geometry></collision>
    </link>
  </xacro:macro>

  <xacro:macro name="axis" params="name parent child z about travel effort">
    <joint name="${name}" type="revolute">
      <parent link="${parent}"/><child link="${child}"/><origin xyz="0 0 ${z}"/><axis xyz="${about}"/>
      <limit lower="${-travel}" upper="${travel}" effort="${effort}" velocity="3"/>
    </joint>
  </xacro:macro>

  <!-- A finger's position is half of the opening. -->
  <xacro:macro name="finger" params="name child side follows:=''">
    <joint name="${name}" type="prismatic">
      <parent link="palm"/><child link="${child}"/><origin xyz="0 0 0.14"/><axis xyz="0 ${side} 0"/>
      <limit lower="0" upper="0.04" effort="80" velocity="0.2"/>
      <xacro:if value="${follows != ''}"><mimic joint="${follows}"/></xacro:if>
    </joint>
    <link name="${child}">
      <inertial>
        <origin xyz="0 ${side * 0.005} -0.01"/><mass value="0.06"/>
        <inertia ixx="2.5e-05" iyy="3e-05" izz="1e-05" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <visual>
        <origin xyz="0 ${side * 0.005} -0.01"/><geometry><box size="0.036 0.01 0.07"/></geometry>
        <material name="accent"/>
      </visual>
      <collision><origin xyz="0 ${side * 0.005} -0.01"/><geometry><box size="0.036 0.01 0.07"/></geometry></collision>
    </link>
  </xacro:macro>

  <xacro:mesh_link name="base" mass="3" length="0.09" radius="0.08" colour="dark"/>
  <xacro:mesh_link name="shoulder" mass="3" length="0.16" radius="0.07" colour="accent"/>
  <xacro:mesh_link name="upper_arm" mass="4" length="0.4" radius="0.055" colour="shell"/>
  <xacro:mesh_link name="forearm" mass="2" length="0.24" radius="0.045" colour="shell"/>
  <xacro:mesh_link name="wrist" mass="1" length="0.12" radius="0.043" colour="accent"/>
  <xacro:mesh_link name="knuckle" mass="0.7" length="0.07" radius="0.04" colour="shell"/>
  <xacro:mesh_link name="flange" mass="0.2" length="0.02" radius="0.036" colour="accent"/>
  <xacro:mesh_link name="palm" mass="0.6" length="0.09" radius="0.045" colour="dark"/>

  <!-- The first joint is weak enough that its swing cannot clamp a hand beyond the limit. -->
  <xacro:axis name="joint_1" parent="base" child="shoulder" z="0.09" about="0 0 1" travel="3.1" effort="50"/>
  <xacro:axis name="joint_2" parent="shoulder" child="upper_arm" z="0.09" about="0 1 0" travel="2" effort="120"/>
  <xacro:axis name="joint_3" parent="upper_arm" child="forearm" z="0.4" about="0 1 0" travel="2.6" effort="80"/>
  <xacro:axis name="joint_4" parent="forearm" child="wrist" z="0.24" about="0 0 1" travel="3.1" effort="25"/>
  <xacro:axis name="joint_5" parent="wrist" child="knuckle" z="0.12" about="0 1 0" travel="2" effort="25"/>
  <xacro:axis name="joint_6" parent="knuckle" child="flange" z="0.07" about="0 0 1" travel="3.1" effort="25"/>

  <joint name="mount" type="fixed"><parent link="flange"/><child link="palm"/><origin xyz="0 0 0.02"/></joint>
  <xacro:finger name="finger" child="left_finger" side="1"/>
  <xacro:finger name="finger_twin" child="right_finger" side="-1" follows="finger"/>
</robot>
