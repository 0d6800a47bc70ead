tickferry_find_for_enet()
tickferry_add_library(enet channel.cpp datagram.cpp door.cpp enet_host.cpp exchange.cpp io_loop.cpp
                      peer_upkeep.cpp resends.cpp slots.cpp socket.cpp unsent_commands.cpp)
# Its header stands with the runtime's.
set_property(TARGET tickferry_enet PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
target_include_directories(tickferry_enet PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/actors/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tickferry_enet PUBLIC tickferry::peers
                                     PRIVATE tickferry::bridge tickferry::platform tickferry_dep::enet
                                             tickferry_dep::fmt Threads::Threads)
