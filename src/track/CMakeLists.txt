slamd_module(track USES compute)
