# The CUDA back end: kernels in the .cu files, host logic in C.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.cu)
if(NOT SLAMD_SURF)
  list(FILTER sources EXCLUDE REGEX "surf_")
endif()

add_library(slamd_cuda STATIC ${sources})
set_target_properties(slamd_cuda PROPERTIES CUDA_STANDARD 14 CUDA_RUNTIME_LIBRARY Static)
target_link_libraries(slamd_cuda PRIVATE slamd_compute CUDA::cudart_static)

# --fmad=false is CUDA's -ffp-contract=off. Division and square root are correctly rounded by default.
target_compile_options(slamd_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false -lineinfo>)

list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
target_compile_definitions(slamd_cuda PRIVATE $<$<COMPILE_LANGUAGE:C>:SLAMD_CUDA_ARCHITECTURES="${architectures}">)
