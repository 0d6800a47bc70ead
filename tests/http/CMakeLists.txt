find_package(nlohmann_json REQUIRED)
tickferry_add_test(http_test SOURCES inspector_test.cpp operations_test.cpp
                   LIBRARIES tickferry::tickferry tickferry::platform nlohmann_json::nlohmann_json)
if(TARGET tickferry_command)
  target_sources(http_test PRIVATE top_test.cpp)
  target_link_libraries(http_test PRIVATE tickferry_inspect util)
  target_compile_definitions(http_test PRIVATE TICKFERRY_COMMAND="$<TARGET_FILE:tickferry_command>")
  add_dependencies(http_test tickferry_command)
else()
  target_compile_definitions(http_test PRIVATE TICKFERRY_COMMAND="tickferry") # named by a header, never run
endif()
