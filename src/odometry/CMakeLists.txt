slamd_module(odometry USES compute)
target_compile_options(slamd_odometry PRIVATE -fno-trapping-math)
file(GLOB loops CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} loops/vector*.c)
slamd_vector_sources(odometry ${loops})
