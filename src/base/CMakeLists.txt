pkg_check_modules(YAML REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
slamd_module(base)
target_link_libraries(slamd_base PUBLIC PkgConfig::UV PkgConfig::YAML Threads::Threads m)
