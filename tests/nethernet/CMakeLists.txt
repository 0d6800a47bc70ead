tickferry_add_test(nethernet_test SOURCES diagnosis_test.cpp pieces_test.cpp runtime_test.cpp
                   LIBRARIES actors_rig tickferry_dep::cryptopp tickferry_dep::json tickferry_dep::zlib)
target_include_directories(nethernet_test PRIVATE "${PROJECT_SOURCE_DIR}/docs/examples")
if(TARGET tickferry_command)
  target_sources(nethernet_test PRIVATE command_test.cpp)
  add_dependencies(nethernet_test tickferry_command)
endif()
