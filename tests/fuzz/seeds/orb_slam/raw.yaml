%YAML:1.0
---
Camera.fx: 480
Camera.fy: 480
Camera.cx: 320
Camera.cy: 240
Camera.bf: 48
LEFT.width: 640
LEFT.height: 480
LEFT.K: !!opencv-matrix
  rows: 3
  cols: 3
  dt: d
  data: [500, 0, 320, 0, 505, 240, 0, 0, 1]
LEFT.D: !!opencv-matrix
  rows: 1
  cols: 5
  dt: d
  data: [-0.2, 0.05, 0.001, 0, 0.01]
LEFT.R: !!opencv-matrix
  rows: 3
  cols: 3
  dt: d
  data: [0.9998, 0, 0.02, 0, 1, 0, -0.02, 0, 0.9998]
LEFT.P: !!opencv-matrix
  rows: 3
  cols: 4
  dt: d
  data: [480, 0, 320, 0, 0, 480, 240, 0, 0, 0, 1, 0]
RIGHT.width: 640
RIGHT.height: 480
RIGHT.K: !!opencv-matrix
  rows: 3
  cols: 3
  dt: d
  data: [500, 0, 320, 0, 505, 240, 0, 0, 1]
RIGHT.D: !!opencv-matrix
  rows: 1
  cols: 5
  dt: d
  data: [-0.2, 0.05, 0.001, 0, 0.01]
RIGHT.R: !!opencv-matrix
  rows: 3
  cols: 3
  dt: d
  data: [0.9998, 0, 0.02, 0, 1, 0, -0.02, 0, 0.9998]
RIGHT.P: !!opencv-matrix
  rows: 3
  cols: 4
  dt: d
  data: [480, 0, 320, -48, 0, 480, 240, 0, 0, 0, 1, 0]
