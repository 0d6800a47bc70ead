if(TARGET tickferry_command)
  tickferry_add_test(command_test SOURCES analyze_test.cpp command_test.cpp datagram_test.cpp demo_test.cpp
                                          keygen_test.cpp render_test.cpp timeline_test.cpp token_test.cpp top_test.cpp
                     LIBRARIES tickferry_analyze tickferry_demo tickferry_inspect tickferry_dep::crypto tickferry_dep::json)
  target_compile_definitions(command_test PRIVATE TICKFERRY_VERSION="${PROJECT_VERSION}"
                                                  TICKFERRY_HAS_QUIC=$<TARGET_EXISTS:tickferry::quic>)
  add_dependencies(command_test tickferry_command)
endif()
