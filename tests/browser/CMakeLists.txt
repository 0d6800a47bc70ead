function(add_browser_test name)
  add_test(NAME Browser.${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${ARGN})
  set_tests_properties(Browser.${name} PROPERTIES LABELS webrtc SKIP_RETURN_CODE 77 TIMEOUT 600 COST 15
                                                  ENVIRONMENT "NODE_PATH=${TICKFERRY_NODE_MODULES}")
endfunction()

add_browser_test(ModuleAgainstMocks mocks)

# It links no more than these, and so also shows that the component stands alone.
add_executable(browser_game game.cpp)
tickferry_configure_test_code(browser_game)
target_link_libraries(browser_game PRIVATE tickferry::core tickferry::websocket $<TARGET_NAME_IF_EXISTS:tickferry::webrtc>)
add_browser_test(ChromiumOverWebSocket chromium $<TARGET_FILE:browser_game> OverWebSocket)

if(TARGET tickferry::webrtc)
  add_browser_test(ChromiumOverWebRtc chromium $<TARGET_FILE:browser_game> OverWebRtc)
  add_browser_test(ChromiumFallsBack chromium $<TARGET_FILE:browser_game> FallingBack)
  add_browser_test(NodeOverWebRtc node $<TARGET_FILE:browser_game>)
  if(TARGET arena)
    add_browser_test(Arena arena $<TARGET_FILE:arena>)
  endif()
endif()
