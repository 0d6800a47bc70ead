tickferry_find_for_enet()
tickferry_add_transport(enet channel.cpp datagram.cpp door.cpp enet_driver.cpp enet_host.cpp io_loop.cpp
                      peer_upkeep.cpp socket.cpp)
target_link_libraries(tickferry_enet PRIVATE tickferry_dep::enet)
