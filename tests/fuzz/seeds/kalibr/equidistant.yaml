%YAML:1.0
cam0:
  camera_model: pinhole
  intrinsics: [300, 305, 320, 240]
  resolution: [640, 480]
  distortion_model: equidistant
  distortion_coeffs: [0.01, 0.002, -0.001, 0]
  T_cam_imu:
  - [0.9998, 0, 0.02, 0]
  - [0, 1, 0, 0.001]
  - [-0.02, 0, 0.9998, 0]
  - [0, 0, 0, 1]
cam1:
  camera_model: pinhole
  intrinsics: [300, 305, 320, 240]
  resolution: [640, 480]
  distortion_model: equidistant
  distortion_coeffs: [0.01, 0.002, -0.001, 0]
  T_imu_cam:
  - [0.9998, 0, 0.02, 0.1]
  - [0, 1, 0, 0.001]
  - [-0.02, 0, 0.9998, 0]
  - [0, 0, 0, 1]
