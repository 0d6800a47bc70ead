tickferry_add_transport(websocket bearer.cpp close_codes.cpp dialler.cpp door.cpp exchange.cpp link.cpp
                        websocket_driver.cpp wire.cpp)
target_link_libraries(tickferry_websocket PUBLIC tickferry::token PRIVATE tickferry::tcp $<BUILD_INTERFACE:tickferry_dep::boost>)
