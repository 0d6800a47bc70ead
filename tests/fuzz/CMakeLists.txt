option(TICKFERRY_FUZZ "Build the libFuzzer targets; tests/sanitize.sh sets the flags that they need" OFF)

# The check before RakNet needs no RakNet, so every build tests it.
set(raknet_guard datagram.cpp guard.cpp)
list(TRANSFORM raknet_guard PREPEND "${PROJECT_SOURCE_DIR}/actors/src/net/raknet/")
add_library(raknet_guard STATIC ${raknet_guard})
tickferry_configure_target(raknet_guard)
target_include_directories(raknet_guard PUBLIC "${PROJECT_SOURCE_DIR}/actors/src")
target_link_libraries(raknet_guard PUBLIC tickferry::peers)
tickferry_add_test(raknet_guard_test SOURCES raknet_guard_test.cpp LIBRARIES raknet_guard)

if(NOT TARGET tickferry_trace)
  return()
endif()

# Always declared, so that clang-tidy finds their flags; built only for the programs below.
foreach(name datagrams_fuzzer frames_fuzzer pieces_fuzzer raknet_fuzzer trace_fuzzer make_seeds)
  add_library(${name}_object OBJECT EXCLUDE_FROM_ALL ${name}.cpp)
  tickferry_configure_target(${name}_object)
  target_include_directories(${name}_object PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name}_object PUBLIC tickferry::peers tickferry_trace raknet_guard)
endforeach()

if(NOT TICKFERRY_FUZZ)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "TICKFERRY_FUZZ needs clang, which has libFuzzer.")
endif()

# Only what the fuzzers reach reports its coverage, so the tests can share this tree.
set(guided -O1 -fsanitize=fuzzer-no-link)
target_compile_options(tickferry_peers PRIVATE ${guided})
target_compile_options(tickferry_trace PRIVATE ${guided})
target_compile_options(raknet_guard PRIVATE ${guided})

foreach(name datagrams_fuzzer frames_fuzzer pieces_fuzzer raknet_fuzzer trace_fuzzer make_seeds)
  target_compile_options(${name}_object PRIVATE ${guided})
  add_executable(${name} $<TARGET_OBJECTS:${name}_object>)
  target_link_libraries(${name} PRIVATE tickferry::peers tickferry_trace raknet_guard)
endforeach()
foreach(name datagrams frames pieces raknet trace)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()
