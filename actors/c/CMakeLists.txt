# actors/rust/build.rs compiles the first three of these by itself.
set(sources src/boundary.cpp src/jobs.cpp src/sites.cpp
            src/arrivals.cpp src/connections.cpp src/endpoint_binding.cpp src/endpoints.cpp src/enet_users.cpp
            src/identities.cpp src/listeners.cpp src/login.cpp src/operations.cpp src/runtime.cpp
            src/tokens.cpp src/transports.cpp)
set(runtime tickferry::bedrock tickferry::tickferry)
if(NOT TICKFERRY_LISTENERS)
  tickferry_find_for_json()
  add_compile_definitions(TICKFERRY_C_WITHOUT_TOKENS)
  list(TRANSFORM sources REPLACE operations operations_without_listeners)
  list(APPEND sources ../src/http/snapshot_json.cpp ../src/http/text.cpp)
  set(runtime tickferry::core tickferry::enet tickferry_dep::fmt $<BUILD_INTERFACE:tickferry_dep::json>)
endif()

tickferry_add_library(c ${sources})
target_link_libraries(tickferry_c PRIVATE ${runtime} tickferry::platform)
target_compile_definitions(tickferry_c PRIVATE TICKFERRY_VERSION="${PROJECT_VERSION}")

if(TICKFERRY_C_SHARED)
  include(../../config/cmake/TickferrySharedLibrary.cmake)
endif()
