find_package(nlohmann_json REQUIRED)

# These tests look inside the runtime for what a host cannot see, such as that every worker is at rest.
add_library(actors_rig STATIC rig.cpp)
tickferry_configure_target(actors_rig)
target_compile_options(actors_rig PRIVATE -O0)
target_include_directories(actors_rig PUBLIC "${PROJECT_SOURCE_DIR}/actors/src")
target_link_libraries(actors_rig PUBLIC tickferry::core GTest::gmock PRIVATE tickferry_dep::caf)

tickferry_add_test(connections_test
  SOURCES codec_test.cpp connection_test.cpp equivalence_test.cpp hooks_test.cpp lifecycle_test.cpp
          limits_test.cpp threads_test.cpp
  LIBRARIES actors_rig nlohmann_json::nlohmann_json)
tickferry_add_test(runtime_allocation_test SOURCES allocation_test.cpp LIBRARIES actors_rig)
tickferry_add_test(load_test SOURCES load_test.cpp LIBRARIES tickferry::core)
