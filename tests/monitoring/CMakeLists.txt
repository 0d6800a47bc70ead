tickferry_add_test(inspector_test SOURCES inspector_test.cpp topology_test.cpp LIBRARIES tickferry::core)
tickferry_add_test(site_actor_test SOURCES site_actor_test.cpp LIBRARIES tickferry::core tickferry::caf)

add_executable(remote_node node.cpp)
tickferry_configure_target(remote_node)
target_compile_options(remote_node PRIVATE -O0)
target_include_directories(remote_node PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(remote_node PRIVATE tickferry::tickferry tickferry::caf)

tickferry_add_test(remote_test SOURCES remote_test.cpp
                   LIBRARIES tickferry::tickferry tickferry::caf tickferry::platform tickferry_dep::ssl)
target_include_directories(remote_test PRIVATE "${PROJECT_SOURCE_DIR}/actors/src")
target_compile_definitions(remote_test PRIVATE TICKFERRY_NODE="$<TARGET_FILE:remote_node>")
add_dependencies(remote_test remote_node)
