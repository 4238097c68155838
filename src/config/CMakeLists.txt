slamd_module(config USES base)

# Relative to the executable, so that an install works under any prefix and can be moved.
file(RELATIVE_PATH installed ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/slamd/config)
target_compile_definitions(slamd_config PRIVATE
  SLAMD_INSTALLED_CONFIGS="${installed}" SLAMD_SOURCE_CONFIGS="${PROJECT_SOURCE_DIR}/config")
