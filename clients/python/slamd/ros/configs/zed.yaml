# A stereo ZED. The names are those of zed-ros2-wrapper 5.4. Releases before 5.1 have left_gray/image_rect_gray
# and left_gray/camera_info, and the same for the right. No real camera was used to test this.
# With enable_ipc, the driver sends its fixed transforms on /tf, where they do not count as fixed.
#
#   ros2 launch zed_wrapper zed_camera.launch.py camera_model:=zed2i \
#     enable_ipc:=false publish_tf:=false publish_map_tf:=false publish_imu_tf:=true \
#     param_overrides:='video.publish_left_right:=true;video.publish_gray:=true;sensors.sensors_pub_rate:=200.0'
#   slamd-ros2 zed.yaml --ros-args -p base_frame:=zed_camera_link -p reliable:=true

source:
  left: /zed/zed_node/left/gray/rect/image
  right: /zed/zed_node/right/gray/rect/image
  left_info: /zed/zed_node/left/gray/rect/camera_info
  right_info: /zed/zed_node/right/gray/rect/camera_info

imu:
  source: /zed/zed_node/imu/data
