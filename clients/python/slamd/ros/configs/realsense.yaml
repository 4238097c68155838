# A RealSense D435i or D455: its two infrared cameras and its IMU. The names are those of realsense-ros 4.58.
# No real camera was used to test this. The projector must be off: its dots move with the camera.
#
#   ros2 run realsense2_camera realsense2_camera_node --ros-args \
#     -p enable_infra1:=true -p enable_infra2:=true -p enable_color:=false -p enable_depth:=false \
#     -p depth_module.infra_profile:=640x480x30 -p depth_module.emitter_enabled:=0 \
#     -p enable_gyro:=true -p enable_accel:=true -p unite_imu_method:=2
#   slamd-ros2 realsense.yaml --ros-args -p base_frame:=camera_link -p reliable:=true

source:
  left: /camera/camera/infra1/image_rect_raw
  right: /camera/camera/infra2/image_rect_raw
  left_info: /camera/camera/infra1/camera_info
  right_info: /camera/camera/infra2/camera_info

imu:
  source: /camera/camera/imu
