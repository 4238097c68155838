%YAML:1.0
---
Camera.fx: 480
Camera.fy: 480
Camera.cx: 320
Camera.cy: 240
Camera.width: 640
Camera.height: 480
Camera.bf: 48
