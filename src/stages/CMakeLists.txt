# Files are found by their names, so a new stage needs no line here.
set(without_surf "^$")
if(NOT SLAMD_SURF)
  set(without_surf "surf/")
endif()
slamd_module(stages USES device camera EXCLUDE "/vector|${without_surf}")
# Without traps the compiler may turn the shared maths' conditions into vector selects. No value changes.
target_compile_options(slamd_stages PRIVATE -fno-trapping-math)

file(GLOB loops CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */vector*.c)
list(FILTER loops EXCLUDE REGEX ${without_surf})
slamd_vector_sources(stages ${loops})

set(root ${PROJECT_SOURCE_DIR}/src)
file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${root} */*.cl)
list(FILTER kernels EXCLUDE REGEX ${without_surf})
list(JOIN kernels "|" joined)
file(GLOB_RECURSE included CONFIGURE_DEPENDS *.h *.cl ../device/*.h ../device/*.cl ../image/disparity.h)
add_custom_command(
  OUTPUT opencl_source.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${root} -DPARTS=${joined} -DOUTPUT=opencl_source.c -P ${root}/stages/embed.cmake
  DEPENDS ${included} embed.cmake
  VERBATIM)
target_sources(slamd_stages PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/opencl_source.c)

if(SLAMD_HAS_CUDA)
  add_subdirectory(${PROJECT_SOURCE_DIR}/cuda ${PROJECT_BINARY_DIR}/cuda)
  target_link_libraries(slamd_stages PRIVATE slamd_cuda_kernels)
endif()
