# It has neither the HTTP listeners nor WebSocket, and so also shows that the component stands alone.
tickferry_add_test(quic_test SOURCES connections_test.cpp handshake_test.cpp protocol_test.cpp rate_test.cpp
                   LIBRARIES tickferry::core tickferry::quic tickferry::enet tickferry::platform tickferry_ngtcp2_headers
                             tickferry_dep::ssl tickferry_dep::json)

tickferry_add_test(quic_parts_test SOURCES door_test.cpp ngtcp2_test.cpp parts_test.cpp patience_test.cpp peer_test.cpp
                                           reader_test.cpp stored_bytes_test.cpp
                   LIBRARIES tickferry::core tickferry::quic tickferry::platform tickferry_ngtcp2_headers tickferry_dep::ssl
                             tickferry_dep::json)

if(NOT WIN32 AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize|-stdlib") # the real peer needs only one build
  add_executable(quic_game game.cpp)
  tickferry_configure_test_code(quic_game)
  target_link_libraries(quic_game PRIVATE tickferry::core tickferry::quic)
  foreach(role Client Server)
    add_test(NAME Quic.AgainstAioquics${role}
             COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/aioquic/run.sh" $<TARGET_FILE:quic_game> Their${role})
    set_tests_properties(Quic.AgainstAioquics${role} PROPERTIES LABELS quic SKIP_RETURN_CODE 77 TIMEOUT 600 COST 10)
  endforeach()
endif()
