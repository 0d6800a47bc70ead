tickferry_find_for_listeners()
find_package(nlohmann_json REQUIRED)
target_sources(tickferry_tickferry PRIVATE access.cpp inspector_routes.cpp listener.cpp metrics.cpp
               operation_routes.cpp responder.cpp services.cpp snapshot_json.cpp text.cpp)
target_link_libraries(tickferry_tickferry PRIVATE tickferry::platform tickferry_dep::cryptopp
                      tickferry_dep::httplib $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
