# A TUM RGB-D sequence (Sturm et al.): colour and registered depth at 30 Hz, which slamd undistorts.
# Its name says which of the makers' three cameras took it, and its rgb.txt and depth.txt give the pace.
# Plays ./datasets/tum-rgbd if it is there, else the rendered sample.
# For one sequence: slamd tum-rgbd.yaml FOLDER/rgbd_dataset_freiburg1_xyz. Every key: docs/config.md.

source:
  speed: 1              # times the recorded rate; max: as fast as results are taken
  depth_scale: auto     # units to a metre: 5000 in the makers' PNG files, and 1 in their bags

device: auto            # the best that works here; see `slamd devices`

surf:
  threshold: 100        # higher finds fewer, stronger keypoints
  max_features: 1000    # an image, strongest first

publish:
  endpoint: tcp://127.0.0.1:5555
  wait_for: 0           # subscribers to wait for before the first frame
