# An OAK-D: the pair that the camera rectifies, and its IMU. The names are those of depthai-ros 2.10, which calls
# these images image_raw. Release 2.9 calls them image_rect. No real camera was used to test this.
# The reversed order puts the baseline in the right camera's P, as ROS asks. i_enable_ir is the projector.
#
#   echo '/oak: {ros__parameters: {camera: {i_pipeline_type: Depth, i_nn_type: none, i_enable_ir: false},
#     stereo: {i_left_rect_publish_topic: true, i_right_rect_publish_topic: true,
#     i_reverse_stereo_socket_order: true}}}' > oak-driver.yaml
#   ros2 launch depthai_ros_driver camera.launch.py camera_model:=OAK-D params_file:=$PWD/oak-driver.yaml
#   slamd-ros2 oak-d.yaml --ros-args -p base_frame:=oak -p reliable:=true

source:
  left: /oak/left/image_raw
  right: /oak/right/image_raw
  left_info: /oak/left/camera_info
  right_info: /oak/right/camera_info

camera:
  rectified: true

imu:
  source: /oak/imu/data
