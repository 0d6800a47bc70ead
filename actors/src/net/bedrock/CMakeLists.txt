# Who vouches for a Bedrock player: what a NetherNet listener and tickferry::bedrock share.
tickferry_add_library(authority)
tickferry_add_unit(tickferry_authority authority
  checks.cpp examiner.cpp gate.cpp identity_line.cpp issuer_keys.cpp jws.cpp key_set.cpp key_source.cpp
  server_identity.cpp)
tickferry_add_unit(tickferry_authority https https_file.cpp) # apart, because Beast compiles slowly
set_property(TARGET tickferry_authority PROPERTY INTERFACE_INCLUDE_DIRECTORIES "") # it has no public header
target_include_directories(tickferry_authority PRIVATE "${PROJECT_SOURCE_DIR}/actors/include")
target_compile_definitions(tickferry_authority PRIVATE nlohmann=tickferry_nlohmann) # as in tickferry::token
target_link_libraries(tickferry_authority
  PUBLIC tickferry::config
  PRIVATE tickferry::net tickferry::platform tickferry::tcp tickferry::token tickferry_dep::ssl tickferry_dep::fmt
          $<BUILD_INTERFACE:tickferry_dep::boost> $<BUILD_INTERFACE:tickferry_dep::json>)
