cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

set(WANTED_VERSION 0.1 CACHE STRING "")
set(COMPONENTS core CACHE STRING "")
find_package(tickferry ${WANTED_VERSION} REQUIRED COMPONENTS ${COMPONENTS})

if("core" IN_LIST COMPONENTS)
  add_executable(in_memory in_memory.cpp)
  target_link_libraries(in_memory PRIVATE tickferry::core)
  # Every library on the link line then shows among the program's needs.
  target_link_options(in_memory PRIVATE LINKER:--no-as-needed)
endif()

# With every object of an archive linked, a dependency that the package fails to name is an error.
file(CONFIGURE OUTPUT empty.cpp CONTENT "int main() {}\n")
foreach(component IN LISTS COMPONENTS)
  add_executable(whole_${component} "${PROJECT_BINARY_DIR}/empty.cpp")
  get_target_property(type tickferry::${component} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    target_link_libraries(whole_${component} PRIVATE -Wl,--whole-archive $<TARGET_FILE:tickferry::${component}>
                                                     -Wl,--no-whole-archive)
  endif()
  target_link_libraries(whole_${component} PRIVATE tickferry::${component})
endforeach()
