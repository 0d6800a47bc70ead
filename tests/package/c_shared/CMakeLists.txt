cmake_minimum_required(VERSION 3.25)
project(consumer C)

find_package(tickferry REQUIRED COMPONENTS c_shared)
add_executable(c_host c_host.c)
target_link_libraries(c_host PRIVATE tickferry::c_shared)
