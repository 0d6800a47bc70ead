add_library(bridge_test_plugin MODULE plugin.cpp)
tickferry_configure_target(bridge_test_plugin)
target_include_directories(bridge_test_plugin PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(bridge_test_plugin PRIVATE tickferry::bridge)
target_link_options(bridge_test_plugin PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin.map")
set_target_properties(bridge_test_plugin PROPERTIES LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/plugin.map")

tickferry_add_test(bridge_test SOURCES drain_test.cpp game_closure_test.cpp key_test.cpp owner_test.cpp race_test.cpp
                                       shared_drain_test.cpp ticket_test.cpp
                   LIBRARIES tickferry::bridge)
add_dependencies(bridge_test bridge_test_plugin)

tickferry_add_test(bridge_task_test SOURCES task_end_test.cpp task_test.cpp LIBRARIES tickferry::bridge)
tickferry_add_test(bridge_allocation_test SOURCES allocation_test.cpp LIBRARIES tickferry::bridge)

if(TARGET rapidcheck)
  target_sources(bridge_test PRIVATE model_test.cpp)
  target_link_libraries(bridge_test PRIVATE rapidcheck)
endif()

add_executable(bridge_standalone standalone.cpp)
tickferry_configure_test_code(bridge_standalone)
target_link_libraries(bridge_standalone PRIVATE tickferry::bridge)
add_test(NAME Bridge.LinksAndRunsAlone COMMAND bridge_standalone)
set_tests_properties(Bridge.LinksAndRunsAlone PROPERTIES LABELS bridge TIMEOUT 300)
