# actors/rust/build.rs compiles the first three of these by itself.
set(sources src/boundary.cpp src/jobs.cpp src/sites.cpp
            src/arrivals.cpp src/connections.cpp src/endpoints.cpp src/identities.cpp src/listeners.cpp
            src/operations.cpp src/runtime.cpp src/tokens.cpp src/transports.cpp)
set(runtime tickferry::tickferry)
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

if(NOT TICKFERRY_C_SHARED)
  return()
endif()
add_library(tickferry_c_shared SHARED ${sources} src/unload.cpp)
add_library(tickferry::c_shared ALIAS tickferry_c_shared)
tickferry_configure_target(tickferry_c_shared)
set_target_properties(tickferry_c_shared PROPERTIES OUTPUT_NAME tickferry EXPORT_NAME c_shared SOVERSION 0
                                                    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(tickferry_c_shared PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                     $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tickferry_c_shared PRIVATE ${runtime} tickferry::platform $<TARGET_NAME_IF_EXISTS:tickferry::raknet>)
target_compile_definitions(tickferry_c_shared PRIVATE TICKFERRY_VERSION="${PROJECT_VERSION}")
if(WIN32)
  set_target_properties(tickferry_c_shared PROPERTIES PREFIX "")
  target_compile_definitions(tickferry_c_shared PRIVATE "TICKFERRY_API=__declspec(dllexport)")
else()
  if(NOT TICKFERRY_caf_LIBRARY MATCHES "\\.a$")
    message(FATAL_ERROR "TICKFERRY_C_SHARED needs static dependencies: run config/build_dependencies.sh linux PREFIX, "
                        "and configure a new tree with -DTICKFERRY_DEPENDENCY_PREFIX=PREFIX")
  endif()
  target_compile_definitions(tickferry_c_shared PRIVATE "TICKFERRY_API=__attribute__((visibility(\"default\")))")
  target_link_options(tickferry_c_shared PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined
                                                 "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
endif()
