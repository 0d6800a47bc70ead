# The folders mirror actors/src. A program holds the tests that share a rig, and is compiled as one unit.

# The parts of a connection, with no runtime.
tickferry_add_test(parts_test
  SOURCES core/pipeline_test.cpp loop/arrivals_test.cpp loop/driver_test.cpp loop/intake_test.cpp loop/outlet_test.cpp
          loop/report_test.cpp loop/scheduler_test.cpp support/fair_queue_test.cpp
          splice/handover_test.cpp support/log_test.cpp support/quick_clock_test.cpp net/enet_link_watch_test.cpp
          net/enet_network_test.cpp net/enet_places_test.cpp net/enet_test.cpp
          net/accept_queue_test.cpp net/peer_channel_test.cpp net/resolver_test.cpp
  LIBRARIES tickferry::runtime tickferry::platform tickferry::enet tickferry_dep::enet tickferry_dep::fmt)
if(LINUX) # they are about cgroups, and about that system's calls on a socket
  target_sources(parts_test PRIVATE platform/quota_test.cpp net/enet_socket_test.cpp)
endif()

# These tests look inside the runtime for what a host cannot see, such as that every worker is at rest.
add_library(actors_rig STATIC rig.cpp)
tickferry_use_gtest(actors_rig)
target_link_libraries(actors_rig PUBLIC tickferry::core tickferry::platform test_support PRIVATE tickferry_dep::caf)

tickferry_add_test(connections_test
  SOURCES core/codec_test.cpp framework/threads_test.cpp game/closing_test.cpp game/fairness_test.cpp
          game/accepting_test.cpp game/faults_test.cpp game/values_test.cpp
          game/groups_test.cpp game/hooks_test.cpp game/inline_hook_test.cpp game/limits_test.cpp
          game/receiving_test.cpp
          game/send_model_test.cpp game/sending_test.cpp game/totals_test.cpp runtime/equivalence_test.cpp
          runtime/lifecycle_test.cpp net/memory_test.cpp loop/actor_transport_test.cpp
          game/channel_backlog_test.cpp game/claims_test.cpp game/receipts_test.cpp game/redirect_test.cpp
  LIBRARIES actors_rig tickferry_dep::json)
tickferry_add_test(lag_test
  SOURCES observe/drain_meter_test.cpp observe/recording_test.cpp observe/track_test.cpp monitoring/slow_drains_test.cpp
          monitoring/freezes_test.cpp monitoring/nesting_test.cpp monitoring/ticks_test.cpp
          monitoring/traffic_test.cpp runtime/reload_test.cpp
  LIBRARIES actors_rig tickferry_trace)
tickferry_add_test(slow_work_test
  SOURCES offload/pool_test.cpp game/tasks_test.cpp "${PROJECT_SOURCE_DIR}/docs/examples/log_in.cpp"
  LIBRARIES actors_rig)
target_include_directories(slow_work_test PRIVATE "${PROJECT_SOURCE_DIR}/docs/examples")
add_library(miscompiled_code OBJECT EXCLUDE_FROM_ALL offload/miscompiled.cpp) # for its flags, and for clang-tidy
tickferry_configure_target(miscompiled_code)
target_link_libraries(miscompiled_code PRIVATE tickferry::core)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13 AND NOT WIN32)
  add_test(NAME Offload.Gcc12WarnsOfTheAwaitThatItMiscompiles COMMAND_EXPAND_LISTS
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only "${CMAKE_CURRENT_SOURCE_DIR}/offload/miscompiled.cpp"
                   "-I$<JOIN:$<TARGET_PROPERTY:miscompiled_code,INCLUDE_DIRECTORIES>,;-I>")
  set_tests_properties(Offload.Gcc12WarnsOfTheAwaitThatItMiscompiles PROPERTIES TIMEOUT 300
                       PASS_REGULAR_EXPRESSION "warning: [^\n]*captures twice" FAIL_REGULAR_EXPRESSION "warning:.*warning:;error")
endif()
tickferry_add_test(runtime_allocation_test SOURCES game/allocation_test.cpp LIBRARIES actors_rig)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang" AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  # This sanitizer's operator new cannot be replaced, and is left out only when clang links as for C.
  target_link_options(runtime_allocation_test PRIVATE --driver-mode=gcc)
  target_link_libraries(runtime_allocation_test PRIVATE stdc++ m)
endif()
tickferry_add_test(listeners_test
  SOURCES net/listeners_test.cpp net/stock_enet_test.cpp
  LIBRARIES tickferry::core tickferry::enet tickferry::platform tickferry_dep::enet)
tickferry_add_test(load_test SOURCES runtime/load_test.cpp LIBRARIES tickferry::core)

if(NOT TICKFERRY_LISTENERS)
  return()
endif()
tickferry_add_test(actors_test
  SOURCES framework/site_actor_test.cpp framework/topology_test.cpp monitoring/inspector_test.cpp
          remote/node.cpp remote/remote_test.cpp
  LIBRARIES tickferry::tickferry tickferry::caf tickferry::platform tickferry_dep::ssl)

tickferry_add_test(http_test
  SOURCES http/inspector_routes_test.cpp http/listener_test.cpp http/operations_test.cpp http/page_test.cpp
          http/site_server_test.cpp http/traffic_routes_test.cpp
          http/action_access_test.cpp http/actions_test.cpp http/history_test.cpp http/snapshot_route_test.cpp
  LIBRARIES tickferry::tickferry tickferry::platform tickferry::tcp tickferry_dep::json tickferry_dep::ssl)

if(NOT WIN32)
  add_executable(off_loopback_test http/off_loopback_test.cpp)
  tickferry_use_gtest(off_loopback_test)
  target_link_libraries(off_loopback_test PRIVATE tickferry::tickferry tickferry::platform tickferry_dep::json
                                                  tickferry_dep::ssl test_support GTest::gtest_main)
  add_test(NAME OffLoopback COMMAND bash "${PROJECT_SOURCE_DIR}/tests/interop/isolated.sh" $<TARGET_FILE:off_loopback_test>)
  set_tests_properties(OffLoopback PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endif()

if(TICKFERRY_crypto_LIBRARY MATCHES "\\.so$" AND TARGET tickferry::quic AND TARGET tickferry::webrtc)
  add_executable(openssl_exit_host net/exit_host.cpp)
  tickferry_configure_test_code(openssl_exit_host)
  target_link_libraries(openssl_exit_host PRIVATE tickferry::tickferry test_support tickferry_dep::crypto)
  foreach(use token quic://127.0.0.1:0 webrtc://127.0.0.1:0 wss://127.0.0.1:1)
    string(REGEX MATCH "^[a-z]+" name ${use})
    add_test(NAME Exit.OpenSslOutlastsALiveRuntime/${name}
             COMMAND bash "${PROJECT_SOURCE_DIR}/tests/interop/isolated.sh" $<TARGET_FILE:openssl_exit_host> ${use})
    set_tests_properties(Exit.OpenSslOutlastsALiveRuntime/${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
  endforeach()
endif()
