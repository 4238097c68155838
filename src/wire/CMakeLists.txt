slamd_module(wire USES compute)
