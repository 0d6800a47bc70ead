# Every function of the header that gives a result, so that a new one cannot be left out of the test of null.
file(GLOB headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/actors/c/include/tickferry/c/*.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(text "")
foreach(header IN LISTS headers)
  file(READ "${header}" part)
  string(APPEND text "${part}")
endforeach()
string(REGEX MATCHALL "tickferry_result[ \n]tickferry_[a-z_]+\\(" functions "${text}")
list(FILTER functions EXCLUDE REGEX "tickferry_fail")
list(TRANSFORM functions REPLACE "tickferry_result[ \n](.*)\\(" "FUNCTION(\\1)\n")
string(JOIN "" functions ${functions})
file(CONFIGURE OUTPUT c_functions.inc CONTENT "${functions}")
string(REGEX MATCHALL "TICKFERRY_CAUSE_[A-Z_]+ =" causes "${text}")
list(TRANSFORM causes REPLACE "(.*) =" "CAUSE(\\1)\n")
string(JOIN "" causes ${causes})
file(CONFIGURE OUTPUT c_causes.inc CONTENT "${causes}")

set(with_listeners "")
if(TARGET tickferry::quic)
  set(with_listeners quic_test.cpp)
endif()
tickferry_add_test(c_test SOURCES connections_test.cpp handles_test.cpp links_test.cpp listeners_test.cpp moves_test.cpp
                                  players_test.cpp secure_test.cpp sending_test.cpp sites_test.cpp unloading_test.cpp
                                  spans_test.cpp ${with_listeners}
                   LIBRARIES tickferry::c tickferry_dep::json)
target_include_directories(c_test PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

if(NOT WIN32)
  add_test(NAME CCounterparts.AreListedInTheManual COMMAND /usr/bin/python3 -B counterparts.py
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  add_test(NAME CCounterparts.AListThatIsWrongFails COMMAND /usr/bin/python3 -B -m unittest counterparts_test
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(CCounterparts.AreListedInTheManual CCounterparts.AListThatIsWrongFails PROPERTIES LABELS c TIMEOUT 300)
endif()

if(NOT TICKFERRY_LISTENERS)
  return()
endif()
target_sources(c_test PRIVATE login_test.cpp operations_test.cpp)
target_link_libraries(c_test PRIVATE tickferry::config tickferry::platform tickferry_dep::crypto)

add_executable(compat_mod ../compat/mod.c ../compat/binary_interface.c main.c)
tickferry_configure_c_code(compat_mod)
target_link_libraries(compat_mod PRIVATE tickferry::c)
add_test(NAME Compat.mod COMMAND compat_mod)
set_tests_properties(Compat.mod PROPERTIES LABELS "c;compat" TIMEOUT 300)

# Only a build without listeners compiles this. It is declared here so that clang-tidy finds its flags.
add_library(c_without_listeners_code OBJECT EXCLUDE_FROM_ALL
            "${PROJECT_SOURCE_DIR}/actors/c/src/operations_without_listeners.cpp")
tickferry_configure_target(c_without_listeners_code)
target_link_libraries(c_without_listeners_code PRIVATE tickferry::c)

# shared.sh builds this against the system's libraries, and it is here for the same reason.
add_library(c_rival_code OBJECT EXCLUDE_FROM_ALL rival_host.cpp)
tickferry_configure_test_code(c_rival_code)
target_link_libraries(c_rival_code PRIVATE test_support tickferry_dep::caf tickferry_dep::spdlog)
