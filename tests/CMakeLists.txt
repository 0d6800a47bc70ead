# Debian's GoogleTest and RapidCheck are built for libstdc++, so another standard library needs the sources.
set(TICKFERRY_GTEST_SOURCE_DIR "" CACHE PATH "Build GoogleTest from this folder, and leave out RapidCheck")
if(TICKFERRY_GTEST_SOURCE_DIR)
  set(INSTALL_GTEST OFF)
  add_subdirectory("${TICKFERRY_GTEST_SOURCE_DIR}" googletest EXCLUDE_FROM_ALL SYSTEM)
  target_compile_options(gtest PRIVATE -O0)
  target_compile_options(gmock PRIVATE -O0)
else()
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
endif()
include(GoogleTest)
find_program(TICKFERRY_MOLD mold DOC "A quicker linker for the test programs")

# The one file that holds the checkout's paths, so that ccache can share all others between checkouts.
add_library(test_support STATIC support/paths.cpp)
tickferry_configure_target(test_support)
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(test_support PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
foreach(target actors_test bridge_test_plugin tickferry_command)
  target_compile_definitions(test_support PRIVATE
    "PATH_OF_${target}=\"$<$<TARGET_EXISTS:${target}>:$<TARGET_FILE:${target}>>\"")
endforeach()

# For code that only runs as a test: it compiles several times faster unoptimised. The library keeps its flags.
function(tickferry_configure_test_code target)
  tickferry_configure_target(${target})
  target_compile_options(${target} PRIVATE -O0)
  if(TICKFERRY_MOLD AND NOT CMAKE_CROSSCOMPILING)
    target_link_options(${target} PRIVATE -fuse-ld=mold)
  endif()
endfunction()

# GoogleTest and the larger standard headers are parsed once, for all test programs. Only with GCC, because clang's
# result names the checkout; the clang builds then also show that each test includes what it needs.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()
add_library(test_headers OBJECT support/precompiled.cpp)
tickferry_configure_test_code(test_headers)
target_link_libraries(test_headers PRIVATE GTest::gmock)
target_precompile_headers(test_headers PRIVATE <gmock/gmock.h> <chrono> <deque> <filesystem> <fstream> <future>
                                               <list> <random> <span> <thread>)

function(tickferry_use_gtest target)
  tickferry_configure_test_code(${target})
  target_link_libraries(${target} PUBLIC GTest::gmock)
  target_precompile_headers(${target} REUSE_FROM test_headers)
endfunction()

# tickferry_add_test(NAME SOURCES ... LIBRARIES ... [LABEL label]) registers each case with CTest.
function(tickferry_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL" "SOURCES;LIBRARIES")
  if(NOT arg_LABEL)
    get_filename_component(arg_LABEL "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  endif()
  add_executable(${name} ${arg_SOURCES})
  tickferry_use_gtest(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} test_support GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${arg_LABEL} TIMEOUT 300)
endfunction()

add_subdirectory(bridge)
if(NOT TICKFERRY_BRIDGE_ONLY)
  tickferry_find(zlib HEADER zlib.h LIBRARY z PACKAGE zlib1g-dev DEFINE ZLIB_CONST)
  add_subdirectory(peers)
  add_subdirectory(config)
  add_subdirectory(actors)
  add_subdirectory(bench)
  add_subdirectory(cli)
  add_subdirectory(fuzz)
  add_subdirectory("${PROJECT_SOURCE_DIR}/docs/examples" examples)
  add_subdirectory(soak)
  add_subdirectory(splice)
  add_subdirectory(compat)
  add_subdirectory(layout)
  # RakNet is not fit for sanitizers, and the package tests build and link with plain flags.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize|-stdlib")
    add_subdirectory(interop)
    add_subdirectory(package)
  endif()
endif()
