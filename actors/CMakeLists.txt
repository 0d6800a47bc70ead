string(TOLOWER "${CMAKE_SYSTEM_NAME}" system)
if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/src/platform/${system}.cpp")
  message(FATAL_ERROR "The runtime is for Linux and Windows. For ${CMAKE_SYSTEM_NAME}, turn TICKFERRY_BRIDGE_ONLY on.")
endif()
tickferry_add_library(platform src/platform/${system}.cpp src/platform/${system}_private_file.cpp src/platform/sockets.cpp
                      src/platform/udp_socket.cpp src/platform/${system}_udp_socket.cpp)
target_include_directories(tickferry_platform PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/src>)
target_link_libraries(tickferry_platform PUBLIC Threads::Threads PRIVATE ${tickferry_system_libraries})

# What the transports share, with each other and with the runtime.
tickferry_add_library(net src/net/accept_queue.cpp src/net/driver.cpp src/net/resolver.cpp src/net/udp.cpp)
target_link_libraries(tickferry_net PUBLIC tickferry::config PRIVATE tickferry::platform tickferry_dep::fmt)

# The component tickferry::NAME, from a folder of src/net.
function(tickferry_add_transport name)
  tickferry_add_library(${name} ${ARGN})
  set_property(TARGET tickferry_${name} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "") # its header stands with the runtime's
  target_link_libraries(tickferry_${name} PUBLIC tickferry::net PRIVATE tickferry::platform tickferry_dep::fmt)
  # Nothing refers to its TICKFERRY_COMPONENT, so whoever links it must have the linker ask for that.
  set(symbol tickferry_component_${name})
  if(MSVC)
    target_link_libraries(tickferry_${name} INTERFACE -INCLUDE:${symbol})
  else()
    target_link_libraries(tickferry_${name} INTERFACE -Wl,--undefined=${symbol})
  endif()
endfunction()

add_subdirectory(src/net/enet)
if(TICKFERRY_RAKNET_DIR)
  add_subdirectory(src/net/raknet)
endif()
tickferry_find_for_core()

# Everything but Runtime's constructor, which decides whether the listeners and their libraries are linked.
tickferry_add_library(runtime)
tickferry_add_unit(tickferry_runtime game
  src/game/connection.cpp src/game/connection_state.cpp src/game/endpoint.cpp src/game/endpoint_state.cpp
  src/game/evictor.cpp src/game/hook_list.cpp src/game/last_sends.cpp src/game/login.cpp src/game/move.cpp
  src/game/opening.cpp src/game/session.cpp src/game/session_table.cpp src/game/strangers.cpp src/game/tasks.cpp
  src/game/receive/dispatcher.cpp src/game/receive/receive_queue.cpp src/game/receive/report_streams.cpp
  src/game/send/group.cpp src/game/send/hooked.cpp src/game/send/outbound.cpp src/game/send/receipts.cpp
  src/game/send/send_limits.cpp src/game/send/send_queue.cpp src/game/send/tracked.cpp
  src/observe/drain_causes.cpp src/observe/drain_meter.cpp src/observe/span_table.cpp src/observe/tick_meter.cpp)
tickferry_add_unit(tickferry_runtime loop
  src/core/backlog.cpp src/core/pipeline.cpp
  src/loop/arrivals.cpp src/loop/batch_arena.cpp src/loop/batch_merger.cpp src/loop/command_queue.cpp
  src/loop/driver.cpp src/loop/intake.cpp src/loop/outlet.cpp src/loop/report_queue.cpp src/loop/router.cpp
  src/loop/scheduler.cpp)
tickferry_add_unit(tickferry_runtime splice # apart, so that only its users link it
  src/splice/direct_sender.cpp src/splice/send_hook_runner.cpp src/splice/splice_link.cpp
  src/splice/status_relay.cpp src/splice/worker_fence.cpp)
tickferry_add_unit(tickferry_runtime runtime
  src/entry/listening.cpp src/entry/offloading.cpp src/entry/runtime.cpp src/offload/pool.cpp
  src/runtime/reload.cpp src/runtime/runtime_state.cpp src/runtime/shutdown.cpp src/runtime/timer.cpp
  src/monitoring/describe.cpp src/monitoring/inspector.cpp src/monitoring/stall_log.cpp src/monitoring/stalls.cpp
  src/monitoring/timeline.cpp src/monitoring/whereabouts.cpp
  src/observe/recorder.cpp src/observe/recording.cpp src/observe/track.cpp
  src/net/listeners.cpp src/net/memory_transport.cpp
  src/support/game_thread_mark.cpp src/support/log.cpp src/support/stopwatch.cpp)
tickferry_add_unit(tickferry_runtime framework
  src/framework/workers.cpp # first, because it changes a macro that CAF's other headers use
  src/framework/bridge_actor.cpp src/framework/loop_actors.cpp src/framework/engine.cpp
  src/framework/host_types.cpp src/framework/inspector_actor.cpp src/framework/standing_actor.cpp)
target_link_libraries(tickferry_runtime PUBLIC tickferry::config
                                        PRIVATE tickferry::net tickferry::platform tickferry_dep::caf tickferry_dep::spdlog)
set(generated "${PROJECT_BINARY_DIR}/generated")
include(../config/cmake/TickferrySnapshotFields.cmake)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/tickferry/snapshot.hpp)
target_include_directories(tickferry_runtime PUBLIC $<BUILD_INTERFACE:${generated}>)

# For users of tickferry/caf.hpp, beside tickferry::core or tickferry::tickferry.
add_library(tickferry_caf INTERFACE)
add_library(tickferry::caf ALIAS tickferry_caf)
set_target_properties(tickferry_caf PROPERTIES EXPORT_NAME caf)
set_property(GLOBAL APPEND PROPERTY TICKFERRY_LIBRARIES caf)
target_link_libraries(tickferry_caf INTERFACE tickferry::runtime tickferry_dep::caf)

tickferry_add_library(core src/entry/runtime_without_listeners.cpp)
target_link_libraries(tickferry_core PUBLIC tickferry::runtime PRIVATE tickferry::platform)

if(TICKFERRY_LISTENERS)
  tickferry_find_for_listeners()
  add_subdirectory(src/net/tcp)
  add_subdirectory(src/net/token)
  add_subdirectory(src/net/websocket)
  add_subdirectory(src/net/bedrock)
  add_subdirectory(src/bedrock)
  add_subdirectory(js)
  tickferry_find_for_quic()
  if(TICKFERRY_NGTCP2_DIR)
    add_subdirectory(src/net/quic)
  endif()
  tickferry_find_for_webrtc()
  if(TICKFERRY_DCSCTP_DIR)
    add_subdirectory(src/net/webrtc)
  endif()
  tickferry_add_library(tickferry)
  tickferry_add_unit(tickferry_tickferry remote
    src/entry/runtime_with_listeners.cpp
    src/remote/client.cpp src/remote/link_broker.cpp src/remote/node.cpp
    src/remote/relay.cpp src/remote/tls_sockets.cpp)
  if(WIN32)
    # It must come before any header of Asio or Beast, in every file that has one.
    set_property(TARGET tickferry_dep::boost APPEND PROPERTY INTERFACE_COMPILE_OPTIONS
                 "$<IF:$<BOOL:${MSVC}>,/FI,-include>${CMAKE_CURRENT_SOURCE_DIR}/src/platform/windows_asio.hpp")
  endif()
  tickferry_add_unit(tickferry_tickferry http
    src/http/action_routes.cpp src/http/connection_filter.cpp src/http/snapshot_route.cpp
    src/runtime/operator_close.cpp
    src/http/access.cpp src/http/inspector_routes.cpp src/http/listener.cpp src/http/message.cpp
    src/http/metrics.cpp src/http/operation_routes.cpp src/http/recording_routes.cpp
    src/http/services.cpp src/http/site_server.cpp src/http/snapshot_json.cpp src/http/text.cpp
    src/http/timeline_route.cpp
    src/http/history_route.cpp src/monitoring/history.cpp)
  include(src/http/page/embed.cmake)
  tickferry_embed_page(tickferry_tickferry)
  target_link_libraries(tickferry_tickferry
    PUBLIC tickferry::runtime tickferry::enet tickferry::websocket
    PRIVATE tickferry::platform tickferry::tcp tickferry_dep::caf_openssl tickferry_dep::cryptopp tickferry_dep::fmt
            $<BUILD_INTERFACE:tickferry_dep::boost> $<BUILD_INTERFACE:tickferry_dep::json>)
  foreach(optional tickferry::quic tickferry::webrtc)
    if(TARGET ${optional})
      target_link_libraries(tickferry_tickferry PUBLIC ${optional})
    endif()
  endforeach()
endif()

add_subdirectory(c)
if(TICKFERRY_BUILD_COMMAND OR TICKFERRY_BUILD_TESTS)
  add_subdirectory(cli)
endif()
