slamd_module(cli USES daemon)
