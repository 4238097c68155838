pkg_check_modules(CALIBRATION_SYNTAX REQUIRED IMPORTED_TARGET GLOBAL expat inih)
slamd_module(camera USES base image LIBRARIES PkgConfig::CALIBRATION_SYNTAX)
