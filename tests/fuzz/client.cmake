fuzz_target(client client.c)
target_link_libraries(fuzz_client PRIVATE slamd_clients)
target_include_directories(fuzz_client PRIVATE ${PROJECT_SOURCE_DIR}/clients/c/src ${PROJECT_SOURCE_DIR}/src)
