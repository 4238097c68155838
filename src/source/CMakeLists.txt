slamd_module(source USES camera config image)

# The sample is painted before any thread starts, which ThreadSanitizer would take seconds to watch.
if(SLAMD_SANITIZE MATCHES thread)
  set_source_files_properties(sample/texture.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()
