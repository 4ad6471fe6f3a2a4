<robot name="arm">
  <link name="base"/>
  <link name="upper_arm"><inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <link name="forearm"><inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <link name="palm"/>
  <link name="left_finger"><inertial><mass value="0.1"/><inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <link name="right_finger"><inertial><mass value="0.1"/><inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="shoulder" type="revolute">
    <parent link="base"/><child link="upper_arm"/><origin xyz="0 0 0.5" rpy="0.1 0 0.2"/><axis xyz="0 0 1"/>
    <limit lower="-2" upper="2" effort="100" velocity="3"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0.3 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="100" velocity="3"/>
  </joint>
  <joint name="wrist" type="fixed">
    <parent link="forearm"/><child link="palm"/><origin xyz="0.2 0 0" rpy="0.3 0.2 0"/>
  </joint>
  <joint name="finger" type="prismatic">
    <parent link="palm"/><child link="left_finger"/><origin xyz="0.05 0.01 0"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="20" velocity="1"/>
  </joint>
  <joint name="other_finger" type="prismatic">
    <parent link="palm"/><child link="right_finger"/><origin xyz="0.05 -0.01 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.04" upper="0" effort="20" velocity="1"/><mimic joint="finger" multiplier="-1"/>
  </joint>
</robot>
