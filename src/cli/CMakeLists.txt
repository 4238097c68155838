pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

slamd_module(cli USES daemon LIBRARIES PkgConfig::JANSSON)
