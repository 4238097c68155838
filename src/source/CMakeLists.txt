pkg_check_modules(BAG_STORAGE REQUIRED IMPORTED_TARGET sqlite3 libzstd)
find_package(BZip2 REQUIRED) # Debian has no pkg-config file for it
find_library(CSV_LIBRARY csv REQUIRED) # nor for this
slamd_module(source USES camera config image mcap LIBRARIES PkgConfig::BAG_STORAGE BZip2::BZip2 ${CSV_LIBRARY}
  ${DEFLATE_LIBRARY})

# The sample is painted before any thread starts, which ThreadSanitizer would take seconds to watch.
if(SLAMD_SANITIZE MATCHES thread)
  set_source_files_properties(sample/texture.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()
