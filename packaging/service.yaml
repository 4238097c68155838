# The settings of slamd.service, which reads /etc/slamd/slamd.yaml. Relative paths start in that folder.
source:
  path: /dev/video0              # a side-by-side camera; a name under /dev/v4l/by-id/ survives replugging
camera:
  calibration: calibration.yaml
publish:
  endpoint: tcp://127.0.0.1:5555
  viewer_endpoint: tcp://127.0.0.1:5556

# Before opening an endpoint to other machines, make keys with `slamd keygen`:
# security:
#   key: slamd.key_secret
#   clients: clients             # a folder of NAME.key files
