%YAML:1.0
---
imageSize: [640, 480]
M1: !!opencv-matrix
  rows: 3
  cols: 3
  dt: d
  data: [500, 0, 320, 0, 505, 240, 0, 0, 1]
D1: !!opencv-matrix
  rows: 1
  cols: 14
  dt: d
  data: [-0.2, 0.05, 0.001, 0, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01]
M2: !!opencv-matrix
  rows: 3
  cols: 3
  dt: d
  data: [500, 0, 320, 0, 505, 240, 0, 0, 1]
D2: !!opencv-matrix
  rows: 1
  cols: 5
  dt: d
  data: [-0.2, 0.05, 0.001, 0, 0.01]
R1: !!opencv-matrix
  rows: 3
  cols: 3
  dt: d
  data: [1, 0, 0, 0, 1, 0, 0, 0, 1]
R2: !!opencv-matrix
  rows: 3
  cols: 3
  dt: d
  data: [0.9998, 0, 0.02, 0, 1, 0, -0.02, 0, 0.9998]
P1: !!opencv-matrix
  rows: 3
  cols: 4
  dt: d
  data: [480, 0, 320, 0, 0, 480, 240, 0, 0, 0, 1, 0]
P2: !!opencv-matrix
  rows: 3
  cols: 4
  dt: d
  data: [480, 0, 320, -48, 0, 480, 240, 0, 0, 0, 1, 0]
