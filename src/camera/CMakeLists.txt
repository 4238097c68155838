slamd_module(camera USES base image)
