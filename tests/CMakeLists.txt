# Each FOLDER/test_NAME.c is a cmocka program, FOLDER_NAME, that sees what src/FOLDER sees.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_subdirectory(support)
add_subdirectory(bench)
add_subdirectory(camera)
add_subdirectory(faulty)
add_subdirectory(fuzz)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${tests})
  string(REGEX REPLACE "^(.*)/test_(.*)\\.c$" "\\1;\\2" parts ${source})
  list(GET parts 0 folder)
  list(JOIN parts _ name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE slamd_${folder} slamd_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/unit)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
