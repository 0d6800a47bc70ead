# It has no other transport, and so also shows that the component stands alone.
tickferry_add_test(webrtc_test SOURCES connections_test.cpp crowd_test.cpp door_test.cpp main.cpp parts_test.cpp
                   LIBRARIES tickferry::core tickferry::webrtc tickferry::platform tickferry_dep::json)
