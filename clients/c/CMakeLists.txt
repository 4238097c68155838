file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(slamd_client_code OBJECT ${sources})
slamd_hide_symbols(slamd_client_code)
target_include_directories(slamd_client_code PUBLIC include PRIVATE src ${PROJECT_SOURCE_DIR}/src ${SLAMD_GENERATED})
target_link_libraries(slamd_client_code PRIVATE PkgConfig::CLIENT)
add_dependencies(slamd_client_code slamd_wire_common) # for the generated header

# For `slamd listen` and the tests.
if(SLAMD_DAEMON)
  add_library(slamd_clients STATIC $<TARGET_OBJECTS:slamd_client_code>)
  target_include_directories(slamd_clients INTERFACE include)
  target_link_libraries(slamd_clients PRIVATE slamd_wire)
endif()

# For users.
add_library(slamd-client SHARED $<TARGET_OBJECTS:slamd_client_code>
  $<TARGET_OBJECTS:slamd_base_common> $<TARGET_OBJECTS:slamd_mcap_common> $<TARGET_OBJECTS:slamd_wire_common>)
set_target_properties(slamd-client PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME client)
slamd_export_only(slamd-client ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(slamd-client PRIVATE $<BUILD_INTERFACE:PkgConfig::CLIENT> $<BUILD_INTERFACE:Threads::Threads>
  ${DEFLATE_LIBRARY})
target_include_directories(slamd-client INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(slamd-client-config-version.cmake COMPATIBILITY SameMajorVersion)
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(slamd-client.pc.in slamd-client.pc @ONLY)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/slamd-client)
install(TARGETS slamd-client EXPORT slamd-client-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/slamd TYPE INCLUDE)
install(EXPORT slamd-client-targets NAMESPACE slamd:: DESTINATION ${package_folder})
install(FILES slamd-client-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/slamd-client-config-version.cmake
  DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/slamd-client.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY example/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
