<?xml version="1.0"?>
<package format="3">
  <name>tf2_msgs</name>
  <version>0.0.0</version>
  <description>The message of /tf, for slamd's tests. ament requires a maintainer and a licence.</description>
  <maintainer email="nobody@example.org">none</maintainer>
  <license>none</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
