set(left_out "^$")
if(SLAMD_HAS_CUDA)
  string(APPEND left_out "|^no_cuda")
endif()
if(NOT SLAMD_SURF)
  string(APPEND left_out "|surf_")
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  string(APPEND left_out "|/avx")
endif()
slamd_module(compute USES camera config image EXCLUDE ${left_out})

# Without traps the compiler may turn the shared maths' conditions into vector selects. No value changes.
target_compile_options(slamd_compute PRIVATE -fno-trapping-math)
set_source_files_properties(cpu/vector/avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2")
set_source_files_properties(cpu/vector/avx512.c PROPERTIES COMPILE_OPTIONS
  "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mprefer-vector-width=512")

if(SLAMD_HAS_CUDA)
  add_subdirectory(${PROJECT_SOURCE_DIR}/cuda ${PROJECT_BINARY_DIR}/cuda)
  target_link_libraries(slamd_compute PRIVATE slamd_cuda)
endif()
