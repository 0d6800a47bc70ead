set(TICKFERRY_NODE_MODULES "${PROJECT_BINARY_DIR}/npm/node_modules"
    CACHE PATH "Where tests/interop/fetch_client.sh has put the Bedrock client")

function(add_isolated_test name)
  add_test(NAME ${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/isolated.sh" ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS interop SKIP_RETURN_CODE 77 TIMEOUT 300 COST 10
                                          ENVIRONMENT "NODE_PATH=${TICKFERRY_NODE_MODULES};NODE_OPTIONS=--max-semi-space-size=64")
endfunction()

add_isolated_test(Interop.NetherNetFraming --needs "${TICKFERRY_NODE_MODULES}/nethernet"
                  node "${CMAKE_CURRENT_SOURCE_DIR}/nethernet.js" $<TARGET_FILE:tickferry_command>)
set_property(TEST Interop.NetherNetFraming APPEND PROPERTY LABELS nethernet)

if(NOT TARGET tickferry::raknet)
  add_isolated_test(Interop.RealClients --skip "TICKFERRY_RAKNET_DIR is not set")
  return()
endif()

# One CTest entry, and not one for each case, because the program must start inside the namespace.
add_executable(raknet_test raknet_test.cpp)
tickferry_use_gtest(raknet_test)
target_link_libraries(raknet_test PRIVATE tickferry::core tickferry::raknet tickferry_raknet_headers
                                          test_support GTest::gtest_main)
add_isolated_test(Interop.RakNetTransport $<TARGET_FILE:raknet_test>)

add_executable(replay_server replay_server.cpp)
tickferry_configure_test_code(replay_server)
target_link_libraries(replay_server PRIVATE tickferry::core tickferry::bedrock tickferry::raknet tickferry_trace)

get_filename_component(trace "${PROJECT_SOURCE_DIR}/../shared/traffic/join.trace" ABSOLUTE)
set(node --needs "${TICKFERRY_NODE_MODULES}/bedrock-protocol" node)
set(replay --needs "${trace}" ${node} "${CMAKE_CURRENT_SOURCE_DIR}/login.js" $<TARGET_FILE:replay_server>)
add_isolated_test(Interop.TwentyClientsAsync ${replay} async 20 "${trace}")
add_isolated_test(Interop.TwentyClientsInline ${replay} inline 20 "${trace}")
add_isolated_test(Interop.LoginsAreVerified ${node} "${CMAKE_CURRENT_SOURCE_DIR}/signatures.js" $<TARGET_FILE:replay_server>)
add_isolated_test(Interop.ExampleOverRakNet ${node} "${CMAKE_CURRENT_SOURCE_DIR}/example_raknet.js" $<TARGET_FILE:bedrock_server>)
set_property(TEST Interop.LoginsAreVerified Interop.ExampleOverRakNet APPEND PROPERTY LABELS login)

if(TARGET tickferry::webrtc)
  add_isolated_test(Interop.ExampleOverNetherNet --needs "${TICKFERRY_NODE_MODULES}/node-datachannel" ${node}
                    "${CMAKE_CURRENT_SOURCE_DIR}/example_nethernet.js" $<TARGET_FILE:bedrock_server>)
  set_property(TEST Interop.ExampleOverNetherNet APPEND PROPERTY LABELS login webrtc)
endif()
