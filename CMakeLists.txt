cmake_minimum_required(VERSION 3.18)
project(slamd VERSION 0.1.0 LANGUAGES C)

option(SLAMD_DAEMON "Build slamd itself, and not only libslamd-client" ON)
option(SLAMD_CUDA "Build for CUDA where there is a toolkit" ON)
option(SLAMD_OPENCL "Build for OpenCL where there are its headers" ON)
option(SLAMD_SURF "Build SURF (see docs/limits.md on its patent)" ON)
option(SLAMD_TESTS "Build the tests" OFF)
option(SLAMD_WERROR "Treat compiler warnings as errors" OFF)
set(SLAMD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/compiler.cmake)
if(SLAMD_DAEMON)
  include(cmake/cuda.cmake)
endif()
find_package(PkgConfig REQUIRED)

include(cmake/module.cmake)
include(cmake/common.cmake)
find_package(Threads REQUIRED)
add_subdirectory(clients/c)
install(FILES src/wire/slamd.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/slamd)
if(NOT SLAMD_DAEMON)
  return()
endif()

pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)

# Lowest layer first. A folder can include only the folders that it links.
foreach(folder base mcap image config camera device stages compute source odometry wire frontend library daemon cli)
  add_subdirectory(src/${folder})
endforeach()
target_link_libraries(slamd_cli PRIVATE slamd_clients)

add_executable(slamd src/main.c)
target_link_libraries(slamd PRIVATE slamd_cli)

install(TARGETS slamd)
install(DIRECTORY config DESTINATION ${CMAKE_INSTALL_DATADIR}/slamd)
install(FILES README.md TYPE DOC)
install(FILES datasets/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/datasets)
install(DIRECTORY docs TYPE DOC)
add_subdirectory(packaging)
include(cmake/deb.cmake)

if(SLAMD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
