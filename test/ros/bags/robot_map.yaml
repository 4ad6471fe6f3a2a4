robot/*: /joint_states
distance(base, person): {topic: /lidar/nearest_mm, scale: 0.001}
base: /odom
state: /machine data
