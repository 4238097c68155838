install(FILES slamd.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES service.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/slamd)

# systemd looks in lib/, whatever the machine's library folder is.
install(FILES slamd.sysusers DESTINATION lib/sysusers.d RENAME slamd.conf)

# The unit names the executable by its full path, which `cmake --install --prefix` settles only now.
install(CODE "
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
  get_filename_component(bin \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE BASE_DIR \"\${prefix}/\")
  file(READ \"${CMAKE_CURRENT_SOURCE_DIR}/slamd.service\" unit)
  string(REPLACE /usr/local/bin/slamd \"\\\"\${bin}/slamd\\\"\" unit \"\${unit}\")
  file(WRITE \"${CMAKE_CURRENT_BINARY_DIR}/slamd.service\" \"\${unit}\")")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/slamd.service DESTINATION lib/systemd/system)
