"""slamd in ROS 2's terms: the node slamd-ros2, and slamd-export. Only the node loads rclpy."""
