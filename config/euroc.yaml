# A EuRoC MAV sequence (Burri et al., ETH Zurich): raw grey pairs at 20 Hz, which slamd rectifies.
# Its two sensor.yaml give the rig, its data.csv the pace.
# Plays ./datasets/euroc if it is there, else the rendered sample.
# For one sequence: slamd euroc.yaml FOLDER/MH_01_easy. Every key: docs/config.md.

source:
  speed: 1              # times the recorded rate; max: as fast as results are taken

device: auto            # the best that works here; see `slamd devices`

surf:
  threshold: 100        # higher finds fewer, stronger keypoints
  max_features: 1000    # an image, strongest first

publish:
  endpoint: tcp://127.0.0.1:5555
  wait_for: 0           # subscribers to wait for before the first frame
