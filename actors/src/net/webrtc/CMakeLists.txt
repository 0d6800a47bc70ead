add_subdirectory(dcsctp)
tickferry_add_transport(webrtc channels.cpp dcsctp/bundler.cpp dcsctp/guard.cpp door.cpp dtls.cpp hub.cpp link.cpp peer.cpp
                        sdp.cpp signalling.cpp stun.cpp transport.cpp webrtc_driver.cpp
                        $<TARGET_OBJECTS:tickferry_association> $<TARGET_OBJECTS:tickferry_dcsctp>)
set_source_files_properties(signalling.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # it alone has Beast
target_compile_definitions(tickferry_webrtc PRIVATE nlohmann=tickferry_nlohmann) # as in tickferry::token
target_link_libraries(tickferry_webrtc PUBLIC tickferry::token
                                       PRIVATE tickferry::authority tickferry::tcp tickferry_dep::cryptopp tickferry_dep::ssl
                                               $<BUILD_INTERFACE:tickferry_dep::boost> $<BUILD_INTERFACE:tickferry_dep::json>)
