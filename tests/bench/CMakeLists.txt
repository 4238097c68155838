# The parts of the benchmarks that Python would slow down.
pkg_check_modules(BENCH_ZMQ REQUIRED IMPORTED_TARGET libzmq)
pkg_check_modules(BENCH_PNG REQUIRED IMPORTED_TARGET libpng)

add_executable(subscriber_rate subscriber_rate.c)
target_link_libraries(subscriber_rate PRIVATE slamd_base PkgConfig::BENCH_ZMQ)

add_executable(libpng_rate libpng_rate.c)
target_link_libraries(libpng_rate PRIVATE slamd_base PkgConfig::BENCH_PNG)

add_executable(frontends_rate frontends_rate.c)
target_link_libraries(frontends_rate PRIVATE slamd_base slamd-frontend PkgConfig::BENCH_PNG)
