add_executable(rig_probe rig_probe.c)
target_link_libraries(rig_probe PRIVATE slamd_camera)
