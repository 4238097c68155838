# The settings of slamd.service, which reads /etc/slamd/slamd.yaml. Relative paths start in that folder.
source:
  path: /dev/video0              # a side-by-side camera; a name under /dev/v4l/by-id/ survives replugging
camera:
  calibration: calibration.yaml
publish:
  endpoint: tcp://127.0.0.1:5555 # or, for the members of the group slamd, ipc:///var/lib/slamd/publish.sock
  viewer_endpoint: tcp://127.0.0.1:5556
record:
  path: ~/run-%Y%m%d-%H%M%S.mcap # in /var/lib/slamd; each start has its own file, so a restart keeps the earlier ones
  topics: [pose]                 # features and images take megabytes a second
  split_mib: 50                  # about an hour of poses at 30 Hz
  keep_mib: 2000                 # for each start; its oldest files are deleted beyond that

# Before opening an endpoint to other machines, make keys with `slamd keygen`:
# security:
#   key: slamd.key_secret
#   clients: clients             # a folder of NAME.key files
