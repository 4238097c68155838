slamd_module(base)
target_link_libraries(slamd_base PUBLIC PkgConfig::UV Threads::Threads m)
