tickferry_add_test(splice_test SOURCES splice_test.cpp LIBRARIES splice_example)
tickferry_add_test(bedrock_splice_test SOURCES bedrock_splice_test.cpp sparse_headers_test.cpp
                   LIBRARIES stand_in_server tickferry::core)

if(TARGET bedrock_plugin)
  add_executable(bedrock_host bedrock_host.cpp)
  tickferry_configure_test_code(bedrock_host)
  target_link_libraries(bedrock_host PRIVATE stand_in_server test_support)
  add_dependencies(bedrock_host bedrock_plugin bedrock_replacing_plugin)
  add_test(NAME Splice.AHostLoadsThePluginPlaysUnloadsItAndGoesOn
           COMMAND bedrock_host $<TARGET_FILE:bedrock_plugin> $<TARGET_FILE:bedrock_replacing_plugin>)
  set_tests_properties(Splice.AHostLoadsThePluginPlaysUnloadsItAndGoesOn PROPERTIES LABELS splice TIMEOUT 300)
endif()
