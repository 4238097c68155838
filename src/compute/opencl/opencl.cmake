# Adds the OpenCL back end to slamd_compute. It needs OpenCL's headers, and no library until it runs.
set(maths portable exact team angles integral pyramid rectify nearest stereo align track
  surf_detect surf_select surf_describe surf_window)
set(kernels block pixels stereo nearest track surf_integral surf_detect surf_select surf_describe)
if(NOT SLAMD_SURF)
  list(FILTER kernels EXCLUDE REGEX "surf_")
endif()
list(TRANSFORM maths REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/maths/\\0.h")
list(TRANSFORM kernels REPLACE ".+" "${CMAKE_CURRENT_LIST_DIR}/kernels/\\0.cl")
set(parts ${maths} ${CMAKE_CURRENT_LIST_DIR}/layout.h ${kernels})
list(JOIN parts "|" joined)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/opencl_source.c)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DPARTS=${joined} -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  DEPENDS ${parts} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  VERBATIM)
target_sources(slamd_compute PRIVATE ${embedded})
target_link_libraries(slamd_compute PRIVATE ${DEFLATE_LIBRARY} ${CMAKE_DL_LIBS})
