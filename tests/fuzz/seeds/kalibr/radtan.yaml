cam0:
  camera_model: pinhole
  intrinsics: [300, 305, 320, 240]
  resolution: [640, 480]
  distortion_model: radtan
  distortion_coeffs: [-0.2, 0.05, 0.001, 0]
cam1:
  camera_model: pinhole
  intrinsics: [300, 305, 320, 240]
  resolution: [640, 480]
  distortion_model: radtan
  distortion_coeffs: [-0.2, 0.05, 0.001, 0]
  T_cn_cnm1:
  - [0.9998, 0, 0.02, -0.1]
  - [0, 1, 0, 0.001]
  - [-0.02, 0, 0.9998, 0]
  - [0, 0, 0, 1]
