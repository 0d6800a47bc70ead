tickferry_find(asio HEADER asio/post.hpp PACKAGE libasio-dev)
tickferry_find(zlib HEADER zlib.h LIBRARY z PACKAGE zlib1g-dev DEFINE ZLIB_CONST)

add_executable(tickferry-bench main.cpp asio_design.cpp drain_suite.cpp floor_design.cpp library_design.cpp
                               tick_suites.cpp)
tickferry_configure_target(tickferry-bench)
if(CMAKE_BUILD_TYPE STREQUAL "Release") # where it measures, no design may be inlined into the suites
  set_target_properties(tickferry-bench PROPERTIES UNITY_BUILD OFF)
  set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
target_link_libraries(tickferry-bench PRIVATE tickferry::core tickferry::platform tickferry_trace
                                              tickferry_dep::asio tickferry_dep::zlib)

# Each suite checks its own output. No test looks at a time.
foreach(suite send receive broadcast drain idle latency)
  add_test(NAME Bench.${suite} COMMAND tickferry-bench ${suite} --connections 8 --ticks 2 --json)
  set_tests_properties(Bench.${suite} PROPERTIES LABELS bench TIMEOUT 300)
endforeach()
