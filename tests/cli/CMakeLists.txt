tickferry_add_test(enet_test SOURCES enet_test.cpp LIBRARIES tickferry::enet)

if(TARGET tickferry_command)
  find_package(nlohmann_json REQUIRED)
  tickferry_add_test(command_test SOURCES command_test.cpp demo_test.cpp
                     LIBRARIES tickferry_demo nlohmann_json::nlohmann_json)
  target_compile_definitions(command_test PRIVATE TICKFERRY_COMMAND="$<TARGET_FILE:tickferry_command>"
                                                  TICKFERRY_VERSION="${PROJECT_VERSION}")
  add_dependencies(command_test tickferry_command)
endif()
