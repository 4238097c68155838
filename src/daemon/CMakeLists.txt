slamd_module(daemon USES source wire)
