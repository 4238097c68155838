slamd_module(compute USES camera config image)
