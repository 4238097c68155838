slamd_module(config USES base)
