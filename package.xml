<?xml version="1.0"?>
<package format="3">
  <name>cdv_bench</name>
  <version>0.1.0</version>
  <description>Coverage-driven verification of robot controllers that work next to people</description>
  <maintainer email="maintainers@cdv-bench.example">The cdv_bench maintainers</maintainer>
  <license>Apache-2.0</license>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
