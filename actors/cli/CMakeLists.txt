# The benchmarks and fuzzers read traces too.
add_library(tickferry_trace STATIC EXCLUDE_FROM_ALL trace.cpp)
tickferry_configure_target(tickferry_trace)
target_include_directories(tickferry_trace PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tickferry_trace PUBLIC tickferry::peers)

if(NOT TICKFERRY_BUILD_COMMAND)
  return()
endif()

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(tickferry_demo STATIC demo/clients.cpp demo/key_desk.cpp demo/phase.cpp demo/protocol.cpp
                                  demo/script.cpp demo/server.cpp demo/simulation.cpp)
tickferry_configure_target(tickferry_demo)
target_link_libraries(tickferry_demo PUBLIC tickferry::tickferry tickferry_trace)

tickferry_find_for_listeners()
add_library(tickferry_inspect STATIC inspect/cells.cpp inspect/render_fields.cpp inspect/render_top.cpp
                                     inspect/source.cpp)
tickferry_configure_target(tickferry_inspect)
target_include_directories(tickferry_inspect PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tickferry_inspect PUBLIC tickferry::tickferry tickferry::platform
                                        PRIVATE tickferry_dep::httplib)

add_executable(tickferry_command
  codec_arguments.cpp
  config.cpp
  decode.cpp
  demo.cpp
  encode.cpp
  hex.cpp
  inspect.cpp
  inspect/terminal.cpp
  inspect/top.cpp
  main.cpp
  output.cpp)
tickferry_configure_target(tickferry_command)
set_target_properties(tickferry_command PROPERTIES OUTPUT_NAME tickferry)
# CLI11 is most of each file, and takes twice as long to compile at -O3.
target_compile_options(tickferry_command PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_compile_definitions(tickferry_command PRIVATE TICKFERRY_VERSION="${PROJECT_VERSION}")
target_link_libraries(tickferry_command PRIVATE tickferry_demo tickferry_inspect CLI11::CLI11
                                                nlohmann_json::nlohmann_json)
