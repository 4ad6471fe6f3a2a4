<?xml version="1.0"?>
<!-- A BERT2-style torso. It faces along x. With every joint at zero the left upper arm hangs down
     and the forearm points forward; positive flexion lifts the hand. The right arm is fixed. -->
<robot name="bert2">
  <material name="shell"><color rgba="0.92 0.93 0.95 1"/></material>
  <material name="dark"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="accent"><color rgba="0.16 0.47 0.78 1"/></material>
  <material name="light"><color rgba="0.55 0.9 1 1"/></material>

  <link name="world"/>

  <joint name="bolts" type="fixed">
    <parent link="world"/><child link="pedestal"/><origin xyz="0 0 0"/>
  </joint>
  <link name="pedestal">
    <inertial>
      <origin xyz="0 0 0.3"/><mass value="40"/>
      <inertia ixx="4" iyy="4" izz="1" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.02"/><geometry><cylinder radius="0.24" length="0.04"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.47"/><geometry><cylinder radius="0.08" length="0.94"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.47"/><geometry><cylinder radius="0.08" length="0.94"/></geometry></collision>
  </link>

  <joint name="hip_rotor" type="revolute">
    <parent link="pedestal"/><child link="hips"/><origin xyz="0 0 0.94"/><axis xyz="0 0 1"/>
    <limit lower="-1.5708" upper="1.5708" effort="300" velocity="5"/>
  </joint>
  <link name="hips">
    <inertial>
      <origin xyz="0 0 0.03"/><mass value="4"/>
      <inertia ixx="0.02" iyy="0.02" izz="0.03" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.03"/><geometry><cylinder radius="0.12" length="0.08"/></geometry><material name="accent"/></visual>
  </link>

  <joint name="hip_flexor" type="revolute">
    <parent link="hips"/><child link="chest"/><origin xyz="0 0 0.08"/><axis xyz="0 1 0"/>
    <limit lower="-0.5236" upper="0.5236" effort="300" velocity="5"/>
  </joint>
  <link name="chest">
    <inertial>
      <origin xyz="0 0 0.26"/><mass value="14"/>
      <inertia ixx="0.4" iyy="0.3" izz="0.2" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.08"/><geometry><cylinder radius="0.09" length="0.18"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.3"/><geometry><box size="0.19 0.28 0.29"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.3"/><geometry><box size="0.19 0.28 0.29"/></geometry></collision>
    <visual><origin xyz="0.096 0 0.34"/><geometry><box size="0.01 0.14 0.08"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0 0 0.48"/><geometry><cylinder radius="0.035" length="0.08"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="neck" type="fixed">
    <parent link="chest"/><child link="skull"/><origin xyz="0 0 0.6"/>
  </joint>
  <link name="skull">
    <inertial>
      <origin xyz="0 0 0"/><mass value="2"/>
      <inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.105"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.105"/></geometry></collision>
    <visual><origin xyz="0.078 0 0.015"/><geometry><box size="0.05 0.13 0.055"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0.097 0.034 0.015"/><geometry><sphere radius="0.016"/></geometry><material name="light"/></visual>
    <visual><origin xyz="0.097 -0.034 0.015"/><geometry><sphere radius="0.016"/></geometry><material name="light"/></visual>
  </link>

  <joint name="right_shoulder" type="fixed">
    <parent link="chest"/><child link="right_arm"/><origin xyz="0 -0.2 0.4"/>
  </joint>
  <link name="right_arm">
    <inertial>
      <origin xyz="0 0 -0.24"/><mass value="3"/>
      <inertia ixx="0.08" iyy="0.08" izz="0.004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.06"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0 0 -0.1365"/><geometry><cylinder radius="0.04" length="0.273"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.273"/><geometry><sphere radius="0.045"/></geometry><material name="accent"/></visual>
    <visual><origin xyz="0 0 -0.3885"/><geometry><cylinder radius="0.033" length="0.231"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.55"/><geometry><box size="0.07 0.035 0.1"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 -0.3"/><geometry><cylinder radius="0.045" length="0.6"/></geometry></collision>
  </link>

  <joint name="shoulder_flexor" type="revolute">
    <parent link="chest"/><child link="shoulder"/><origin xyz="0 0.2 0.4"/><axis xyz="0 -1 0"/>
    <limit lower="-0.7854" upper="0.7854" effort="150" velocity="5"/>
  </joint>
  <link name="shoulder">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.8"/>
      <inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.06"/></geometry><material name="accent"/></visual>
  </link>

  <joint name="shoulder_abduction" type="revolute">
    <parent link="shoulder"/><child link="shoulder_yoke"/><origin xyz="0 0 0"/><axis xyz="1 0 0"/>
    <limit lower="-0.1571" upper="0.7854" effort="150" velocity="5"/>
  </joint>
  <link name="shoulder_yoke">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.4"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="humeral_rotation" type="revolute">
    <parent link="shoulder_yoke"/><child link="upper_arm"/><origin xyz="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.3963" upper="1.3963" effort="100" velocity="5"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 -0.1365"/><mass value="1.5"/>
      <inertia ixx="0.01" iyy="0.01" izz="0.0012" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.1365"/><geometry><cylinder radius="0.04" length="0.273"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.1365"/><geometry><cylinder radius="0.04" length="0.273"/></geometry></collision>
  </link>

  <joint name="elbow_flexor" type="revolute">
    <parent link="upper_arm"/><child link="elbow"/><origin xyz="0 0 -0.273"/><axis xyz="0 -1 0"/>
    <limit lower="-0.5236" upper="0.5236" effort="100" velocity="5"/>
  </joint>
  <link name="elbow">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.4"/>
      <inertia ixx="0.0004" iyy="0.0004" izz="0.0004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.045"/></geometry><material name="accent"/></visual>
  </link>

  <joint name="wrist_pronation" type="revolute">
    <parent link="elbow"/><child link="forearm"/><origin xyz="0 0 0"/><axis xyz="1 0 0"/>
    <limit lower="-0.5236" upper="0.5236" effort="50" velocity="5"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0.1155 0 0"/><mass value="0.9"/>
      <inertia ixx="0.0005" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.1155 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.03" length="0.231"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.1155 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.03" length="0.231"/></geometry></collision>
  </link>

  <joint name="wrist_abduction" type="revolute">
    <parent link="forearm"/><child link="wrist"/><origin xyz="0.231 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-0.5236" upper="0.1745" effort="50" velocity="5"/>
  </joint>
  <link name="wrist">
    <inertial>
      <origin xyz="0.02 0 0"/><mass value="0.2"/>
      <inertia ixx="0.0001" iyy="0.0001" izz="0.0001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.015 0 0"/><geometry><sphere radius="0.032"/></geometry><material name="accent"/></visual>
  </link>

  <joint name="wrist_flexor" type="revolute">
    <parent link="wrist"/><child link="hand"/><origin xyz="0.04 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-0.7854" upper="0.7854" effort="50" velocity="5"/>
  </joint>
  <link name="hand">
    <inertial>
      <origin xyz="0.01 0 0"/><mass value="0.1"/>
      <inertia ixx="5e-05" iyy="5e-05" izz="5e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0.01 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.02" length="0.03"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="grasp_point" type="fixed">
    <parent link="hand"/><child link="gripper"/><origin xyz="0.1 0 0"/>
  </joint>
  <!-- The origin is midway between the finger pads; the shape is the palm. -->
  <link name="gripper">
    <inertial>
      <origin xyz="-0.06 0 0"/><mass value="0.3"/>
      <inertia ixx="0.00024" iyy="8e-05" izz="0.00024" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.06 0 0"/><geometry><box size="0.04 0.09 0.04"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="-0.06 0 0"/><geometry><box size="0.04 0.09 0.04"/></geometry></collision>
  </link>

  <joint name="finger" type="prismatic">
    <parent link="gripper"/><child link="left_finger"/><origin xyz="0 0 0"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.035" effort="20" velocity="0.2"/>
  </joint>
  <!-- The joint's position is half of the opening. -->
  <link name="left_finger">
    <inertial>
      <origin xyz="-0.01 0.005 0"/><mass value="0.05"/>
      <inertia ixx="1e-05" iyy="2e-05" izz="2e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.01 0.005 0"/><geometry><box size="0.06 0.01 0.03"/></geometry><material name="accent"/></visual>
    <collision><origin xyz="-0.01 0.005 0"/><geometry><box size="0.06 0.01 0.03"/></geometry></collision>
  </link>

  <joint name="finger_twin" type="prismatic">
    <parent link="gripper"/><child link="right_finger"/><origin xyz="0 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.035" effort="20" velocity="0.2"/>
    <mimic joint="finger"/>
  </joint>
  <link name="right_finger">
    <inertial>
      <origin xyz="-0.01 -0.005 0"/><mass value="0.05"/>
      <inertia ixx="1e-05" iyy="2e-05" izz="2e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.01 -0.005 0"/><geometry><box size="0.06 0.01 0.03"/></geometry><material name="accent"/></visual>
    <collision><origin xyz="-0.01 -0.005 0"/><geometry><box size="0.06 0.01 0.03"/></geometry></collision>
  </link>
</robot>
