pkg_check_modules(IMAGE_CODECS REQUIRED IMPORTED_TARGET libpng libjpeg)
find_library(DEFLATE_LIBRARY deflate REQUIRED) # older releases have no pkg-config file
slamd_module(image USES base LIBRARIES PkgConfig::IMAGE_CODECS ${DEFLATE_LIBRARY})
