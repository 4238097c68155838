# libslamd. It holds all of slamd's code that it needs, so it loads by its path alone.
set(headers ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/clients/c/include)
slamd_module(library USES frontend EXCLUDE "^(library|pairer)\\.c$")
target_include_directories(slamd_library PUBLIC ${headers})

add_library(slamd-frontend SHARED library.c pairer.c)
slamd_hide_symbols(slamd-frontend)
slamd_export_only(slamd-frontend ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(slamd-frontend PROPERTIES OUTPUT_NAME slamd VERSION ${PROJECT_VERSION} SOVERSION 0
  EXPORT_NAME frontend LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(slamd-frontend PRIVATE $<BUILD_INTERFACE:slamd_library>)
target_include_directories(slamd-frontend INTERFACE "$<BUILD_INTERFACE:${headers}>")

include(CMakePackageConfigHelpers)
write_basic_package_version_file(slamd-config-version.cmake COMPATIBILITY SameMajorVersion)
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(slamd.pc.in slamd.pc @ONLY)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/slamd)
install(TARGETS slamd-frontend EXPORT slamd-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/slamd TYPE INCLUDE)
install(EXPORT slamd-targets NAMESPACE slamd:: DESTINATION ${package_folder})
install(FILES slamd-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/slamd-config-version.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/slamd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples/library)
