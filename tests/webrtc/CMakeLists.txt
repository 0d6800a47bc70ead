# It has no other transport, and so also shows that the component stands alone.
tickferry_add_test(webrtc_test SOURCES connections_test.cpp crowd_test.cpp door_test.cpp main.cpp parts_test.cpp
                   LIBRARIES tickferry::core tickferry::webrtc tickferry::platform tickferry_dep::json)
set(crowd 500)
if(WIN32 OR CMAKE_CXX_FLAGS MATCHES "-fsanitize") # which are many times slower
  set(crowd 50)
endif()
set_source_files_properties(crowd_test.cpp PROPERTIES COMPILE_DEFINITIONS TICKFERRY_CROWD=${crowd} SKIP_UNITY_BUILD_INCLUSION ON)
