# It has neither the HTTP listeners nor WebSocket, and so also shows that the component stands alone.
tickferry_add_test(quic_test SOURCES connections_test.cpp handshake_test.cpp protocol_test.cpp rate_test.cpp
                   LIBRARIES tickferry::core tickferry::quic tickferry::enet tickferry::platform tickferry_ngtcp2_headers
                             tickferry_dep::ssl tickferry_dep::json)
