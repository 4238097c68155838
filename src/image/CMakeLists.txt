slamd_module(image USES base)
