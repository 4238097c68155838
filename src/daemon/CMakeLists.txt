slamd_module(daemon USES source track wire)
