%YAML:1.0
---
Camera.type: "KannalaBrandt8"
Camera.width: 640
Camera.height: 480
Camera1.fx: 480
Camera1.fy: 480
Camera1.cx: 320
Camera1.cy: 240
Camera1.k1: 0.01
Camera1.k2: 0.002
Camera1.k3: -0.001
Camera1.k4: 0
Camera2.fx: 480
Camera2.fy: 480
Camera2.cx: 320
Camera2.cy: 240
Camera2.k1: 0.01
Camera2.k2: 0.002
Camera2.k3: -0.001
Camera2.k4: 0
Stereo.T_c1_c2: !!opencv-matrix
  rows: 4
  cols: 4
  dt: d
  data: [0.9998, 0, 0.02, 0.1, 0, 1, 0, 0.001, -0.02, 0, 0.9998, 0, 0, 0, 0, 1]
