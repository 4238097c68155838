cmake_minimum_required(VERSION 3.18)
project(follow LANGUAGES C)

find_package(slamd-client 0.1 REQUIRED)
add_executable(follow follow.c)
target_link_libraries(follow PRIVATE slamd::client)
