tickferry_find(asio HEADER asio/post.hpp PACKAGE libasio-dev)

add_executable(tickferry-bench main.cpp)
tickferry_configure_target(tickferry-bench)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
# Several units, so that no design is inlined into the suite that times it.
tickferry_add_unit(tickferry-bench designs asio_design.cpp binding_designs.cpp floor_design.cpp library_design.cpp)
tickferry_add_unit(tickferry-bench splice splice_design.cpp)
tickferry_add_unit(tickferry-bench suites drain_suite.cpp field.cpp span_suite.cpp tick_suites.cpp traffic.cpp udp_suite.cpp)
tickferry_add_unit(tickferry-bench real_time network/join_suite.cpp network/links_suite.cpp network/lossy_suite.cpp
                   network/station.cpp network/storm_suite.cpp)
if(NOT WIN32) # it forks, and reads the clocks of other threads
  tickferry_add_unit(tickferry-bench real_time network/quic_suite.cpp)
  set(linux_suites quic quic_reliable)
endif()
target_include_directories(tickferry-bench PRIVATE .)
target_link_libraries(tickferry-bench PRIVATE tickferry::c tickferry::runtime tickferry::enet tickferry::platform tickferry_trace
                                              tickferry_dep::asio tickferry_dep::deflate tickferry_dep::enet
                                              tickferry_dep::zlib stand_in_server test_support
                                              $<TARGET_NAME_IF_EXISTS:tickferry::quic>)

set(TICKFERRY_GNS_DIR "" CACHE PATH "GameNetworkingSockets, from tests/bench/network/build_gns.sh; adds its designs")
if(TICKFERRY_GNS_DIR)
  target_compile_definitions(tickferry-bench PRIVATE TICKFERRY_BENCH_GNS)
  target_include_directories(tickferry-bench SYSTEM PRIVATE "${TICKFERRY_GNS_DIR}/include/GameNetworkingSockets")
  target_link_libraries(tickferry-bench PRIVATE "${TICKFERRY_GNS_DIR}/lib/libGameNetworkingSockets.so")
endif()

# Each suite checks its own output. No test looks at a time.
foreach(suite send send_runs bindings hooked splice crowd chunks udp receive broadcast drain span idle latency lossy join)
  add_test(NAME Bench.${suite} COMMAND tickferry-bench ${suite} --connections 8 --ticks 2 --json)
  set_tests_properties(Bench.${suite} PROPERTIES LABELS bench TIMEOUT 300)
endforeach()
if(TARGET tickferry::quic)
  add_test(NAME Bench.links COMMAND tickferry-bench links --connections 1 --ticks 8 --json)
  set_tests_properties(Bench.links PROPERTIES LABELS bench TIMEOUT 300)
  foreach(suite storm ${linux_suites})
    add_test(NAME Bench.${suite} COMMAND tickferry-bench ${suite} --connections 8 --ticks 2 --json)
    set_tests_properties(Bench.${suite} PROPERTIES LABELS bench TIMEOUT 300)
  endforeach()
endif()
add_test(NAME Bench.ReplaysARecording COMMAND tickferry-bench send --connections 8 --ticks 2 --json
                                              --trace "${PROJECT_SOURCE_DIR}/tests/compat/recorded_0_2.trace")
set_tests_properties(Bench.ReplaysARecording PROPERTIES LABELS bench TIMEOUT 300)
