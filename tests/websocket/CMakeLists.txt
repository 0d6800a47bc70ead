tickferry_add_test(websocket_test SOURCES both_ends_test.cpp driver_test.cpp limits_test.cpp stock_peer_test.cpp tls_test.cpp
                                          tokens_test.cpp
                   LIBRARIES tickferry::tickferry tickferry::tcp tickferry::platform tickferry_dep::ssl tickferry_dep::json)
if(WIN32 OR CMAKE_CXX_FLAGS MATCHES "-fsanitize|-stdlib") # the real peers need only one build
  return()
endif()

# It has neither the HTTP listeners nor ENet, and so also shows that the component stands alone.
add_executable(websocket_game game.cpp)
tickferry_configure_test_code(websocket_game)
target_link_libraries(websocket_game PRIVATE tickferry::core tickferry::websocket)
foreach(peer Chromium Node)
  string(TOLOWER ${peer} name)
  add_test(NAME WebSocket.Against${peer} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${name} $<TARGET_FILE:websocket_game>)
  set_tests_properties(WebSocket.Against${peer} PROPERTIES LABELS websocket SKIP_RETURN_CODE 77 TIMEOUT 600 COST 10)
endforeach()
