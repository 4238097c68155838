slamd_module(support USES base)
target_link_libraries(slamd_support PUBLIC PkgConfig::CMOCKA)
target_compile_definitions(slamd_support PRIVATE SLAMD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
