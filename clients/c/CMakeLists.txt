pkg_check_modules(CLIENT REQUIRED IMPORTED_TARGET libzmq libprotobuf-c libzstd liblz4)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_program(PROTOC protoc REQUIRED)

set(src ${PROJECT_SOURCE_DIR}/src)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/slamd.pb-c)
add_custom_command(
  OUTPUT ${generated}.c ${generated}.h
  COMMAND ${PROTOC} -I${src}/wire --c_out=${CMAKE_CURRENT_BINARY_DIR} slamd.proto
  DEPENDS ${src}/wire/slamd.proto
  VERBATIM)

# The library's own code. Whatever links it also brings the daemon's readers of sockets, keys and recordings.
file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(slamd_client_code OBJECT ${sources} ${generated}.h)
target_include_directories(slamd_client_code PUBLIC include src ${src} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(slamd_client_code PUBLIC PkgConfig::CLIENT)

# For `slamd listen` and the tests.
if(SLAMD_DAEMON)
  add_library(slamd_clients STATIC)
  target_include_directories(slamd_clients INTERFACE include)
  target_link_libraries(slamd_clients PRIVATE slamd_client_code slamd_wire)
endif()

# For users. It compiles those readers again, hidden, and the linker drops what only a server needs.
set(shared base/error.c base/file.c base/memory.c base/text_file.c
  mcap/cursor.c mcap/decompress.c mcap/pass.c mcap/reader.c mcap/registry.c
  wire/channel.c wire/endpoint.c wire/keys.c wire/recording.c wire/rig_message.c wire/security.c wire/topics.c)
list(TRANSFORM shared PREPEND ${src}/)
add_library(slamd-client SHARED stand_ins.c ${shared} ${generated}.c)
set_target_properties(slamd_client_code slamd-client PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
set_target_properties(slamd-client PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME client
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_options(slamd-client PRIVATE -ffunction-sections -fdata-sections)
target_link_options(slamd-client PRIVATE
  LINKER:--gc-sections LINKER:--as-needed LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT SLAMD_SANITIZE) # clang leaves a sanitizer's own symbols to the program
  target_link_options(slamd-client PRIVATE LINKER:--no-undefined)
endif()
target_link_libraries(slamd-client PRIVATE $<BUILD_INTERFACE:slamd_client_code> ${DEFLATE_LIBRARY})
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
