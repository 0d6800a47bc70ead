tickferry_add_library(platform src/platform.cpp)
target_include_directories(tickferry_platform PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/src>)
target_link_libraries(tickferry_platform PUBLIC Threads::Threads)

add_subdirectory(src/enet)
if(TICKFERRY_RAKNET_DIR)
  add_subdirectory(src/raknet)
endif()
tickferry_find_for_core()

# Everything but Runtime's constructor, which decides whether the listeners and their libraries are linked.
tickferry_add_library(runtime
  src/batch_arena.cpp src/connection.cpp src/dispatcher.cpp src/endpoint.cpp src/endpoint_state.cpp
  src/hook_list.cpp src/inbox.cpp src/inspector.cpp src/inspector_stalls.cpp src/intake.cpp src/lane.cpp
  src/log.cpp src/memory_transport.cpp src/outlet.cpp src/pipeline.cpp src/runtime.cpp src/session.cpp
  src/session_receive.cpp src/session_send.cpp src/shutdown.cpp src/timer.cpp
  src/framework/bridge_actor.cpp src/framework/codec_actors.cpp src/framework/engine.cpp
  src/framework/host_types.cpp src/framework/inspector_actor.cpp src/framework/standing_actor.cpp
  src/framework/workers.cpp)
target_link_libraries(tickferry_runtime PUBLIC tickferry::config
                                        PRIVATE tickferry::platform tickferry_dep::caf tickferry_dep::spdlog)

# For users of tickferry/caf.hpp, beside tickferry::core or tickferry::tickferry.
add_library(tickferry_caf INTERFACE)
add_library(tickferry::caf ALIAS tickferry_caf)
set_target_properties(tickferry_caf PROPERTIES EXPORT_NAME caf)
set_property(GLOBAL APPEND PROPERTY TICKFERRY_LIBRARIES caf)
target_link_libraries(tickferry_caf INTERFACE tickferry::runtime tickferry_dep::caf)

tickferry_add_library(core src/runtime_without_listeners.cpp)
target_link_libraries(tickferry_core PUBLIC tickferry::runtime)

tickferry_add_library(tickferry src/runtime_with_listeners.cpp)
target_link_libraries(tickferry_tickferry PUBLIC tickferry::runtime tickferry::enet)
tickferry_find_for_listeners()
target_sources(tickferry_tickferry PRIVATE src/remote_checks.cpp src/framework/remote_client.cpp
                                           src/framework/remote_node.cpp src/framework/tls_sockets.cpp
                                           src/framework/tls_stream.cpp)
target_link_libraries(tickferry_tickferry PRIVATE tickferry::platform tickferry_dep::caf_openssl)
add_subdirectory(src/http)

if(TICKFERRY_BUILD_COMMAND OR TICKFERRY_BUILD_TESTS)
  add_subdirectory(cli)
endif()
