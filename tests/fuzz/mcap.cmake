pkg_check_modules(FUZZ_COMPRESSION REQUIRED IMPORTED_TARGET libzstd liblz4)
fuzz_target(mcap mcap.c)
target_link_libraries(fuzz_mcap PRIVATE slamd_wire PkgConfig::FUZZ_COMPRESSION)
