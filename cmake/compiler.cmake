# Flags for all C code.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE SLAMD_VERSION="${PROJECT_VERSION}" SLAMD_SURF=$<BOOL:${SLAMD_SURF}>)

# A multiply and add that the compiler fuses on one device and not on another would change the results' bytes.
string(APPEND CMAKE_C_FLAGS " -ffp-contract=off -fno-math-errno -Wall -Wextra -Wstrict-prototypes -Wvla")
if(SLAMD_WERROR)
  string(APPEND CMAKE_C_FLAGS " -Werror")
endif()

option(SLAMD_FUZZ "With SLAMD_TESTS and clang, build the libFuzzer targets" OFF)
if(SLAMD_FUZZ)
  if(NOT CMAKE_C_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "SLAMD_FUZZ needs clang; use a new build folder and -DCMAKE_C_COMPILER=clang")
  endif()
  set(SLAMD_SANITIZE address,undefined)
  string(APPEND CMAKE_C_FLAGS " -fsanitize=fuzzer-no-link")
endif()

if(SLAMD_SANITIZE)
  string(APPEND CMAKE_C_FLAGS " -g -fno-omit-frame-pointer -fsanitize=${SLAMD_SANITIZE} -fno-sanitize-recover=all")
  add_link_options(-fsanitize=${SLAMD_SANITIZE})
endif()
