set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# For code that also goes into a shared library, whose linker can then drop each function that it does not use.
function(slamd_hide_symbols target)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-ffunction-sections -fdata-sections>)
endfunction()

# A shared library that exports what the version script lists, and depends on no more than it calls.
function(slamd_export_only target script)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script})
  target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--as-needed LINKER:--version-script=${script})
  if(NOT SLAMD_SANITIZE) # clang leaves a sanitizer's own symbols to the program
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

# Makes the current folder's headers, and no others, reachable as "NAME/header.h" for whoever links TARGET.
function(slamd_export_headers target name)
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# slamd_module(NAME [USES folder...] [LIBRARIES library...] [EXCLUDE regex])
# The static library slamd_NAME, from every C file in and below the current folder.
function(slamd_module name)
  cmake_parse_arguments(ARG "" "EXCLUDE" "USES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
  if(ARG_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${ARG_EXCLUDE})
  endif()
  if(TARGET slamd_${name}_common)
    get_target_property(compiled slamd_${name}_common SOURCES)
    list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
    list(REMOVE_ITEM sources ${compiled})
    list(APPEND sources $<TARGET_OBJECTS:slamd_${name}_common>)
  endif()
  add_library(slamd_${name} STATIC ${sources})
  slamd_hide_symbols(slamd_${name})
  slamd_export_headers(slamd_${name} ${name})
  list(TRANSFORM ARG_USES PREPEND slamd_)
  target_link_libraries(slamd_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LIBRARIES})
endfunction()

# Without traps the compiler may turn conditions into vector selects. No value changes.
function(slamd_instruction_set module name flags)
  set(target slamd_${module}_${name})
  add_library(${target} OBJECT ${ARGN})
  slamd_hide_symbols(${target})
  string(TOUPPER ${name} upper)
  target_compile_options(${target} PRIVATE -DVECTOR_${upper} -fno-trapping-math ${flags})
  if(SLAMD_FUZZ) # no fuzz target runs these loops, and clang takes minutes to instrument them
    target_compile_options(${target} PRIVATE -fno-sanitize=all)
  endif()
  target_include_directories(${target} PRIVATE $<TARGET_PROPERTY:slamd_${module},INCLUDE_DIRECTORIES>)
  target_link_libraries(${target} PRIVATE slamd_device)
  target_sources(slamd_${module} PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# slamd_vector_sources(MODULE source...)
# Adds the sources to a module once for each of the processor's instruction sets.
function(slamd_vector_sources module)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    slamd_instruction_set(${module} avx2 -mavx2 ${ARGN})
    slamd_instruction_set(${module} avx512 "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mprefer-vector-width=512" ${ARGN})
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    slamd_instruction_set(${module} neon "" ${ARGN})
  endif()
endfunction()
