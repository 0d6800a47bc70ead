tickferry_add_test(stored_files_test SOURCES stored_files_test.cpp LIBRARIES tickferry::core)

if(TICKFERRY_LISTENERS)
  add_executable(compat_host host.cpp)
  tickferry_configure_test_code(compat_host)
  target_link_libraries(compat_host PRIVATE tickferry::tickferry test_support)
  add_test(NAME Compat.host COMMAND compat_host)
  set_tests_properties(Compat.host PROPERTIES LABELS compat TIMEOUT 300)
endif()

if(TARGET tickferry_command)
  set(key 000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f)
  add_test(NAME Compat.native_0_2 WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
           COMMAND tickferry_command decode --compression lz4 --cipher aes-gcm-datagram --key ${key} native_0_2.frames)
  add_test(NAME Compat.native_0_3 WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
           COMMAND tickferry_command decode --compression lz4 --cipher aes-gcm-salted --key ${key} native_0_3.frames)
  string(REPEAT "68656c6c6f[\r\n]+" 6 six_hellos)
  set_tests_properties(Compat.native_0_2 Compat.native_0_3 PROPERTIES LABELS compat PASS_REGULAR_EXPRESSION "${six_hellos}")
  add_test(NAME Compat.recorded_0_2 WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
           COMMAND tickferry_command analyze recorded_0_2.trace)
  set_tests_properties(Compat.recorded_0_2 PROPERTIES LABELS compat PASS_REGULAR_EXPRESSION "2 packets of 7 bytes in 2 ticks")
endif()
