tickferry_add_test(realtime_test SOURCES channels_test.cpp moving_test.cpp moving_threads_test.cpp over_enet_test.cpp
                                         peer_info_test.cpp
                   LIBRARIES actors_rig tickferry::enet)
