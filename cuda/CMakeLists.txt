# The CUDA family of devices, in C, and the stages' kernels, in the .cu files.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(slamd_cuda STATIC ${sources} end_signal.cu)
slamd_hide_symbols(slamd_cuda)
target_link_libraries(slamd_cuda PRIVATE slamd_device CUDA::cudart_static)
list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
target_compile_definitions(slamd_cuda PRIVATE SLAMD_CUDA_ARCHITECTURES="${architectures}")

file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cu)
list(REMOVE_ITEM kernels end_signal.cu)
if(NOT SLAMD_SURF)
  list(FILTER kernels EXCLUDE REGEX "surf_")
endif()
add_library(slamd_cuda_kernels STATIC ${kernels})
set_target_properties(slamd_cuda slamd_cuda_kernels PROPERTIES CUDA_STANDARD 14 CUDA_RUNTIME_LIBRARY Static)
target_link_libraries(slamd_cuda_kernels PRIVATE slamd_stages CUDA::cudart_static)
# --fmad=false is CUDA's -ffp-contract=off. Division and square root are correctly rounded by default.
target_compile_options(slamd_cuda_kernels PRIVATE --fmad=false -lineinfo)
