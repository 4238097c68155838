pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET libzstd liblz4)
find_library(DEFLATE_LIBRARY deflate REQUIRED) # for its CRC-32; older releases have no pkg-config file
slamd_module(mcap USES base LIBRARIES PkgConfig::COMPRESSION ${DEFLATE_LIBRARY})
