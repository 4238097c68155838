# slamd and libslamd with devices that fail on request. The switch is linked into these two alone.
add_library(faults OBJECT faults.c)
target_link_libraries(faults PUBLIC slamd_compute)
foreach(name device_prove engine_open engine_close engine_allocate_pair engine_start engine_finish engine_call opencl_load)
  target_link_options(faults INTERFACE LINKER:--wrap=${name})
endforeach()

add_executable(slamd_faulty ${PROJECT_SOURCE_DIR}/src/main.c held_frame.c)
target_link_options(slamd_faulty PRIVATE LINKER:--wrap=steps_complete)
target_link_libraries(slamd_faulty PRIVATE faults slamd_cli)

add_library(faulty_frontend MODULE ${PROJECT_SOURCE_DIR}/src/library/library.c ${PROJECT_SOURCE_DIR}/src/library/pairer.c)
slamd_export_only(faulty_frontend ${PROJECT_SOURCE_DIR}/src/library/exports.map)
target_link_libraries(faulty_frontend PRIVATE faults slamd_library)

if(SLAMD_HAS_CUDA)
  add_library(illegal_access STATIC illegal_access.cu)
  set_target_properties(illegal_access PROPERTIES CUDA_STANDARD 14 CUDA_RUNTIME_LIBRARY Static)
  target_link_libraries(illegal_access PRIVATE CUDA::cudart_static)
  target_link_libraries(faults INTERFACE illegal_access)
endif()
