add_subdirectory(ngtcp2)
tickferry_add_transport(quic callbacks.cpp credentials.cpp dialler.cpp door.cpp hub.cpp link.cpp peer.cpp quic_driver.cpp
                        rate_controller.cpp receiver.cpp sender.cpp ngtcp2/heap.cpp ngtcp2/packet_cipher.cpp
                        ngtcp2/tls_session.cpp transport.cpp
                        $<TARGET_OBJECTS:tickferry_ngtcp2> $<TARGET_OBJECTS:tickferry_ngtcp2_internals>)
target_link_libraries(tickferry_quic PUBLIC tickferry::token
                                     PRIVATE tickferry::tcp tickferry_dep::ssl $<BUILD_INTERFACE:tickferry_ngtcp2_headers>)
if(TICKFERRY_INSTALL)
  install(FILES "${TICKFERRY_NGTCP2_DIR}/COPYING" DESTINATION "${CMAKE_INSTALL_DOCDIR}/third-party" RENAME ngtcp2.copyright)
endif()
