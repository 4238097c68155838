# The readers of sockets, keys and recordings, which are compiled once for slamd and libslamd-client. What a client calls
# here must report a lack of memory as an error, and neither log nor use libuv. Its link fails otherwise, since it gets
# no other part of these folders.
pkg_check_modules(CLIENT REQUIRED IMPORTED_TARGET libzmq libprotobuf-c libzstd liblz4)
find_library(DEFLATE_LIBRARY deflate REQUIRED) # older releases have no pkg-config file
find_program(PROTOC protoc REQUIRED)

set(SLAMD_GENERATED ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${SLAMD_GENERATED})
add_custom_command(
  OUTPUT ${SLAMD_GENERATED}/slamd.pb-c.c ${SLAMD_GENERATED}/slamd.pb-c.h
  COMMAND ${PROTOC} -I${PROJECT_SOURCE_DIR}/src/wire --c_out=${SLAMD_GENERATED} slamd.proto
  DEPENDS src/wire/slamd.proto
  VERBATIM)

# The object library slamd_FOLDER_common, which slamd_module adds to that folder's module.
function(slamd_common folder)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/${folder}/)
  add_library(slamd_${folder}_common OBJECT ${ARGN})
  slamd_hide_symbols(slamd_${folder}_common)
  target_include_directories(slamd_${folder}_common PRIVATE ${PROJECT_SOURCE_DIR}/src ${SLAMD_GENERATED})
  target_link_libraries(slamd_${folder}_common PRIVATE PkgConfig::CLIENT)
endfunction()

slamd_common(base error.c file.c split_names.c text_file.c)
slamd_common(mcap cursor.c decompress.c pass.c reader.c registry.c resync.c)
slamd_common(wire channel.c endpoint.c keys.c pose_tally.c recording.c recording_file.c rig_message.c security.c
  topics.c unpack.c)
target_sources(slamd_wire_common PRIVATE ${SLAMD_GENERATED}/slamd.pb-c.c ${SLAMD_GENERATED}/slamd.pb-c.h)
