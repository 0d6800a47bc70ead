tickferry_add_library(bedrock chain.cpp desk.cpp login.cpp packets.cpp player.cpp verify.cpp visit.cpp)
set_property(TARGET tickferry_bedrock PROPERTY INTERFACE_INCLUDE_DIRECTORIES "") # its header stands with the runtime's
target_compile_definitions(tickferry_bedrock PRIVATE nlohmann=tickferry_nlohmann) # as in tickferry::token
target_link_libraries(tickferry_bedrock
  PUBLIC tickferry::runtime
  PRIVATE tickferry::authority tickferry::platform tickferry_dep::crypto tickferry_dep::fmt
          $<BUILD_INTERFACE:tickferry_dep::json>)
