# A USB stereo camera that sends both sides in one frame: slamd camera.yaml /dev/video0
# Copy this file and put in your own calibration; the figures below are only an example.
# Without an input it plays the rendered sample. More: docs/cameras.md.

camera:
  # calibration: camchain.yaml    # for raw images, in place of fx, fy, cx, cy and baseline
  width: 640            # of one side: the camera's frames are 1280x480
  height: 480
  fx: 450               # pixels
  fy: 450
  cx: 319.5
  cy: 239.5
  baseline: 0.06        # metres

source:
  rate: 30              # pairs a second, or the camera's next higher rate
  pixel_format: auto    # the cheapest that reaches the rate; or grey, yuyv, mjpeg
  # left: /dev/v4l/by-path/LEFT-video-index0      # for two devices, in place of an input
  # right: /dev/v4l/by-path/RIGHT-video-index0

publish:
  endpoint: tcp://127.0.0.1:5555
