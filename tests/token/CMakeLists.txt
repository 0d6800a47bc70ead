# It links no transport, so that listeners_test.cpp can stand in for QUIC's.
tickferry_add_test(token_test SOURCES checks_test.cpp keys_test.cpp listeners_test.cpp used_tokens_test.cpp
                   LIBRARIES tickferry::core tickferry::token tickferry::net tickferry::platform tickferry_dep::crypto
                             tickferry_dep::json tickferry_dep::jwt)
