tickferry_find_for_token()
tickferry_add_library(token checker.cpp json.cpp key.cpp signature.cpp token_key.cpp)
set_property(TARGET tickferry_token PROPERTY INTERFACE_INCLUDE_DIRECTORIES # its header stands with the runtime's
             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/actors/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(tickferry_token PRIVATE "${PROJECT_SOURCE_DIR}/actors/include" "${PROJECT_SOURCE_DIR}/actors/src")
# Compiled in under other names, because the host may have its own, of another version or with other settings.
target_compile_definitions(tickferry_token PRIVATE jwt=tickferry_jwt nlohmann=tickferry_nlohmann)
target_link_libraries(tickferry_token PUBLIC tickferry::config
                                      PRIVATE tickferry_dep::crypto tickferry_dep::fmt
                                              $<BUILD_INTERFACE:tickferry_dep::json> $<BUILD_INTERFACE:tickferry_dep::jwt>)
