# The benchmarks and fuzzers read traces too.
add_library(tickferry_trace STATIC EXCLUDE_FROM_ALL trace.cpp)
tickferry_configure_target(tickferry_trace)
target_include_directories(tickferry_trace PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tickferry_trace PUBLIC tickferry::peers PRIVATE tickferry_dep::fmt)

if(NOT TICKFERRY_BUILD_COMMAND OR NOT TICKFERRY_LISTENERS)
  return()
endif()

tickferry_find_for_command()

add_library(tickferry_demo STATIC demo/clients.cpp demo/phase.cpp demo/protocol.cpp demo/script.cpp
                                  demo/server.cpp demo/simulation.cpp)
tickferry_configure_target(tickferry_demo)
target_link_libraries(tickferry_demo PUBLIC tickferry::tickferry tickferry_trace tickferry_dep::fmt
                                     PRIVATE tickferry::platform)

add_library(tickferry_inspect STATIC inspect/cells.cpp inspect/http_client.cpp inspect/render_fields.cpp
                                     inspect/render_top.cpp inspect/snapshot_tables.cpp inspect/source.cpp
                                     inspect/table.cpp)
tickferry_configure_target(tickferry_inspect)
target_include_directories(tickferry_inspect PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tickferry_inspect PUBLIC tickferry::tickferry tickferry::platform
                                        PRIVATE tickferry::tcp tickferry_dep::boost tickferry_dep::fmt)

add_library(tickferry_analyze STATIC analyze/compressors.cpp analyze/progress.cpp analyze/workload.cpp)
tickferry_configure_target(tickferry_analyze)
target_link_libraries(tickferry_analyze PUBLIC tickferry::tickferry tickferry_trace
                                        PRIVATE tickferry::platform tickferry_dep::fmt)

add_executable(tickferry_command
  analyze.cpp
  analyze/report.cpp
  codec_arguments.cpp
  config.cpp
  decode.cpp
  demo.cpp
  encode.cpp
  hex.cpp
  inspect.cpp
  inspect/timeline.cpp
  inspect/top.cpp
  keygen.cpp
  main.cpp
  output.cpp
  token.cpp
  ../src/platform/${system}_console.cpp)
set_source_files_properties(../src/platform/${system}_console.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(WIN32)
  target_sources(tickferry_command PRIVATE ../src/platform/windows_command.$<IF:$<BOOL:${MINGW}>,rc,manifest>)
endif()
tickferry_configure_target(tickferry_command)
set_target_properties(tickferry_command PROPERTIES OUTPUT_NAME tickferry)
# These are mostly CLI11 and Boost, which take twice as long to compile at -O3.
foreach(target tickferry_command tickferry_inspect)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
endforeach()
target_compile_definitions(tickferry_command PRIVATE TICKFERRY_VERSION="${PROJECT_VERSION}")
target_link_libraries(tickferry_command PRIVATE tickferry_analyze tickferry_demo tickferry_inspect
                                                tickferry_dep::cli11 tickferry_dep::json)
