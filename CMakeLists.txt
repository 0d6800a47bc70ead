cmake_minimum_required(VERSION 3.25)
project(tickferry VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Moves packet compression and encryption off a game's thread, and typed requests onto it")

set(wants_shared ${PROJECT_IS_TOP_LEVEL})
if(CMAKE_CXX_FLAGS MATCHES -fsanitize) # only a host with the same sanitizer could load it
  set(wants_shared OFF)
endif()

option(TICKFERRY_BRIDGE_ONLY "Build tickferry::bridge alone, which needs no other library" OFF)
option(TICKFERRY_LISTENERS "Build the HTTP listeners and remoting, which need OpenSSL, Boost and CAF's I/O" ON)
option(TICKFERRY_C_SHARED "Build the C interface as a .so or DLL too" ${wants_shared})
option(TICKFERRY_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TICKFERRY_BUILD_COMMAND "Build the tickferry command" ${PROJECT_IS_TOP_LEVEL})
option(TICKFERRY_INSTALL "Add install and packaging rules" ${PROJECT_IS_TOP_LEVEL})
option(TICKFERRY_UNITY_BUILD "Compile the files of each target together, which is several times quicker" ON)
option(TICKFERRY_WERROR "Treat compiler warnings as errors" OFF)
set(TICKFERRY_DEPENDENCY_PREFIX "" CACHE PATH "Static dependencies under this prefix win over the system's")
set(TICKFERRY_RAKNET_DIR "" CACHE PATH "RakNet's Source folder; enables tickferry::raknet")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endif()

include(GNUInstallDirs)
include(config/cmake/TickferryTargetHelpers.cmake)
find_package(Threads REQUIRED)

add_subdirectory(bridge)
if(NOT TICKFERRY_BRIDGE_ONLY)
  include(config/cmake/TickferryDependencies.cmake)
  add_subdirectory(peers)
  add_subdirectory(config)
  add_subdirectory(actors)
endif()

if(TICKFERRY_INSTALL)
  include(config/cmake/TickferryInstall.cmake)
endif()

if(TICKFERRY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
