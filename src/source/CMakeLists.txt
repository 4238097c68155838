slamd_module(source USES camera config image)
