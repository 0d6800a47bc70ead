add_library(key_server STATIC key_server.cpp) # apart, because only it needs Asio
tickferry_configure_test_code(key_server)
target_link_libraries(key_server PRIVATE tickferry::tcp tickferry::platform tickferry_dep::ssl tickferry_dep::boost test_support)

# It links no transport, so that rig.hpp can stand in for NetherNet's and RakNet's.
tickferry_add_test(login_test SOURCES examiner_test.cpp flow_test.cpp https_test.cpp key_set_test.cpp offer_test.cpp
                                      verify_test.cpp
                   LIBRARIES tickferry::core tickferry::bedrock tickferry::authority tickferry::net tickferry::platform
                             key_server tickferry_dep::crypto tickferry_dep::json)
