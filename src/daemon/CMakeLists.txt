pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

slamd_module(daemon USES source track wire LIBRARIES PkgConfig::JANSSON)
