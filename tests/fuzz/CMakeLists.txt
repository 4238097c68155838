# fuzz_target(NAME SOURCE [READER]) is the libFuzzer program fuzz_NAME, whose seeds are in seeds/NAME.
# Without SLAMD_FUZZ the sources are only compiled, so that they keep up with the readers and get linted.
add_library(fuzz_support OBJECT fuzz.c)
target_link_libraries(fuzz_support PUBLIC slamd_source)
add_custom_target(fuzzers)

function(fuzz_target name source)
  if(SLAMD_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  target_compile_definitions(fuzz_${name} PRIVATE FUZZ_READER=${ARGN})
  add_dependencies(fuzzers fuzz_${name})
endfunction()

fuzz_target(times_txt time_lines.c times_read)
fuzz_target(timestamps_txt time_lines.c times_read_dates)
fuzz_target(data_csv data_csv.c)
fuzz_target(dso_times dso_times.c)
fuzz_target(tum_list tum_list.c)
fuzz_target(imu_table imu_table.c)
fuzz_target(imu_file imu_file.c)
fuzz_target(name_times name_times.c)
foreach(format kitti kitti_raw euroc kalibr ros opencv orb_slam scavislam basalt depthai middlebury opencv_xml ros_ost
    stella vins zed)
  fuzz_target(${format} calibration.c calibration_${format})
endforeach()

# Targets that need more than a line, or other folders than `source`, have a NAME.cmake each.
file(GLOB more CONFIGURE_DEPENDS *.cmake)
foreach(file ${more})
  include(${file})
endforeach()
