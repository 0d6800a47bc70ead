add_executable(in_memory in_memory.cpp)
tickferry_configure_test_code(in_memory)
target_link_libraries(in_memory PRIVATE tickferry::core)
add_test(NAME Example.InMemory COMMAND in_memory)
set_tests_properties(Example.InMemory PROPERTIES LABELS examples TIMEOUT 60)

if(TARGET tickferry::quic)
  foreach(program quick_start quick_start_client)
    add_executable(${program} ${program}.cpp)
    tickferry_configure_test_code(${program})
    target_link_libraries(${program} PRIVATE tickferry::core tickferry::quic)
  endforeach()

  add_executable(arena arena/main.cpp)
  tickferry_configure_test_code(arena)
  target_link_libraries(arena PRIVATE tickferry::core tickferry::quic $<TARGET_NAME_IF_EXISTS:tickferry::webrtc>)
  add_test(NAME Example.Arena COMMAND arena)
  set_tests_properties(Example.Arena PROPERTIES LABELS examples TIMEOUT 300)
endif()

# Their scripts need named pipes, which Windows lacks.
if(TARGET tickferry::quic AND TARGET tickferry_command AND NOT WIN32)
  add_test(NAME Example.QuickStart COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/quick_start.sh" $<TARGET_FILE_DIR:quick_start>)
  set_tests_properties(Example.QuickStart PROPERTIES LABELS examples TIMEOUT 300)

  foreach(program server players)
    add_executable(restart_${program} rolling_restart/${program}.cpp)
    tickferry_configure_test_code(restart_${program})
    target_link_libraries(restart_${program} PRIVATE tickferry::core tickferry::quic)
  endforeach()
  add_test(NAME Example.RollingRestart
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/rolling_restart/run.sh" $<TARGET_FILE_DIR:restart_server>)
  set_tests_properties(Example.RollingRestart PROPERTIES LABELS examples TIMEOUT 300)
endif()

add_executable(c_host c_host.c)
tickferry_configure_c_code(c_host)
target_link_libraries(c_host PRIVATE tickferry::c)
add_test(NAME Example.CHost COMMAND c_host)
set_tests_properties(Example.CHost PROPERTIES LABELS "c;examples" TIMEOUT 60 PASS_REGULAR_EXPRESSION "heard hello.*healed to 70")

if(TICKFERRY_LISTENERS)
  add_executable(mod_host mod_host.cpp)
  tickferry_configure_test_code(mod_host)
  target_link_libraries(mod_host PRIVATE tickferry::tickferry tickferry_dep::json)
  add_test(NAME Example.ModHost COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/mod_host.sh"
                                        ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:mod_host>)
  set_tests_properties(Example.ModHost PROPERTIES LABELS examples TIMEOUT 150)
endif()

# Its own CMakeLists.txt is for a copy beside an installed tickferry.
if(TARGET tickferry::bedrock)
  add_executable(bedrock_server bedrock_server/game.cpp bedrock_server/main.cpp bedrock_server/packets.cpp)
  tickferry_configure_test_code(bedrock_server)
  target_link_libraries(bedrock_server PRIVATE tickferry::core tickferry::bedrock
                        $<TARGET_NAME_IF_EXISTS:tickferry::raknet> $<TARGET_NAME_IF_EXISTS:tickferry::webrtc>)
  target_compile_definitions(bedrock_server PRIVATE HAS_RAKNET=$<TARGET_EXISTS:tickferry::raknet>
                                                    HAS_WEBRTC=$<TARGET_EXISTS:tickferry::webrtc>)
endif()

# A plugin for Bedrock's server, and a stand-in for that server; tests/splice and the benchmark run them.
add_library(stand_in_server STATIC bedrock_plugin/host/codec_peers.cpp bedrock_plugin/host/server.cpp)
tickferry_configure_target(stand_in_server)
target_include_directories(stand_in_server PUBLIC .)
target_link_libraries(stand_in_server PUBLIC tickferry_dep::cryptopp Threads::Threads
                                      PRIVATE tickferry_dep::deflate tickferry_dep::zlib)
if(LINUX)
  add_library(bedrock_plugin MODULE bedrock_plugin/plugin.cpp)
  add_library(bedrock_replacing_plugin MODULE bedrock_plugin/replacing_plugin.cpp)
  foreach(plugin bedrock_plugin bedrock_replacing_plugin)
    tickferry_configure_test_code(${plugin})
    set_target_properties(${plugin} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    target_link_libraries(${plugin} PRIVATE tickferry::core)
    target_link_options(${plugin} PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/tests/bridge/plugin.map")
  endforeach()
endif()

# An adapter for a host with another interface, and its stand-in.
add_library(splice_example STATIC splice/stand_in_host.cpp)
tickferry_configure_test_code(splice_example)
target_include_directories(splice_example PUBLIC splice)
target_link_libraries(splice_example PUBLIC tickferry::core tickferry_dep::cryptopp PRIVATE tickferry_dep::deflate)

add_executable(caf_host caf_host.cpp)
tickferry_configure_test_code(caf_host)
target_link_libraries(caf_host PRIVATE tickferry::core tickferry::caf)
add_test(NAME Example.CafHost COMMAND caf_host)
set_tests_properties(Example.CafHost PROPERTIES LABELS examples TIMEOUT 60
                     PASS_REGULAR_EXPRESSION "player 7 has 75 health\nfailed: no player 8")
