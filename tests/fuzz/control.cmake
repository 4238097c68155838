fuzz_target(control control.c)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
target_link_libraries(fuzz_control PRIVATE slamd_daemon PkgConfig::JANSSON)
