cmake_minimum_required(VERSION 3.25)
project(parent CXX)
enable_testing()

# Everything by which a subproject could change how its parent is built.
function(describe_settings result)
  get_cmake_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "^CMAKE_.*(FLAGS|STANDARD|EXTENSIONS|BUILD_TYPE|OUTPUT_DIR|VISIBILITY|POSITION|EXPORT_COMP)")
  list(FILTER names EXCLUDE REGEX "^CMAKE_C_FLAGS") # CMake's own defaults appear when ngtcp2 enables C
  list(APPEND names BUILD_SHARED_LIBS BUILD_TESTING CMAKE_MODULE_PATH CMAKE_PREFIX_PATH CMAKE_INSTALL_PREFIX)
  foreach(name IN LISTS names)
    string(APPEND text "${name}=${${name}}\n")
  endforeach()
  foreach(name COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_OPTIONS)
    get_directory_property(value ${name})
    string(APPEND text "${name}=${value}\n")
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

describe_settings(before)
include(FetchContent)
FetchContent_Declare(tickferry GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main
                     SOURCE_DIR "${CHECKOUT}" BINARY_DIR "${CHECKOUT}/build")
if(CMAKE_CXX_COMPILER_LAUNCHER AND CMAKE_GENERATOR STREQUAL "Ninja")
  # Seen from there, the paths are those of tickferry's own build, whose objects ccache can then reuse.
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env "--chdir=${CHECKOUT}/build" "CCACHE_BASEDIR=${CHECKOUT}")
endif()
FetchContent_MakeAvailable(tickferry)
unset(CMAKE_CXX_COMPILER_LAUNCHER)
describe_settings(after)
if(NOT before STREQUAL after)
  message(FATAL_ERROR "tickferry changed the parent's settings from\n${before}\nto\n${after}")
endif()

add_executable(in_memory in_memory.cpp)
target_link_libraries(in_memory PRIVATE tickferry::core)
target_link_options(in_memory PRIVATE LINKER:--no-as-needed)
set_target_properties(in_memory PROPERTIES EXPORT_COMPILE_COMMANDS ON)
