# tickferry::c_shared, made from the objects of tickferry::c and all that it links. Included by actors/c.
add_library(tickferry_c_shared SHARED $<TARGET_OBJECTS:tickferry_c>)
add_library(tickferry::c_shared ALIAS tickferry_c_shared)
set_property(GLOBAL APPEND PROPERTY TICKFERRY_LIBRARIES c_shared)
tickferry_configure_target(tickferry_c_shared)
# The binary interface only grows, so the SONAME stays. A host needs no C++20.
set_target_properties(tickferry_c_shared PROPERTIES OUTPUT_NAME tickferry EXPORT_NAME c_shared LINKER_LANGUAGE CXX
                                                    VERSION ${PROJECT_VERSION} SOVERSION 0 INTERFACE_COMPILE_FEATURES "")
target_include_directories(tickferry_c_shared INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
get_target_property(libraries tickferry_c LINK_LIBRARIES)
target_link_libraries(tickferry_c_shared PRIVATE ${libraries} $<TARGET_NAME_IF_EXISTS:tickferry::raknet>)

if(WIN32)
  # With dllexport in the objects, whatever links the static library would export these functions too.
  file(GLOB headers CONFIGURE_DEPENDS include/tickferry/c/*.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  set(exports "EXPORTS\n")
  foreach(header IN LISTS headers)
    file(READ "${header}" text)
    string(REGEX MATCHALL "TICKFERRY_API[^(;#]+\\(" declarations "${text}")
    foreach(declaration IN LISTS declarations)
      string(REGEX MATCH "([a-z0-9_]+)\\($" name "${declaration}")
      string(APPEND exports "  ${CMAKE_MATCH_1}\n")
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT tickferry.def CONTENT "${exports}")
  target_sources(tickferry_c_shared PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/tickferry.def")
  set_target_properties(tickferry_c_shared PROPERTIES PREFIX "")
else()
  # No linker can export a hidden symbol. So these are compiled as visible, and hidden where the archive is linked.
  target_compile_definitions(tickferry_c PRIVATE "TICKFERRY_API=__attribute__((visibility(\"default\")))")
  target_compile_options(tickferry_c PRIVATE -fno-semantic-interposition)
  target_link_libraries(tickferry_c INTERFACE -Wl,--exclude-libs=libtickferry_c.a)

  set(script "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  set_target_properties(tickferry_c_shared PROPERTIES LINK_DEPENDS "${script}")
  target_link_options(tickferry_c_shared PRIVATE "LINKER:--version-script=${script}" LINKER:-Bsymbolic-functions)
  if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize) # clang leaves a sanitizer's functions to the host
    target_link_options(tickferry_c_shared PRIVATE LINKER:--no-undefined)
  endif()
endif()

# It takes a C++ library of its own only if no dependency would bring in the system's.
set(shared_dependencies "")
get_property(found GLOBAL PROPERTY TICKFERRY_FOUND)
foreach(name IN LISTS found)
  if(TICKFERRY_${name}_LIBRARY MATCHES "\\.(so[.0-9]*|dll\\.a)$")
    list(APPEND shared_dependencies ${name})
  endif()
endforeach()
if(shared_dependencies)
  list(JOIN shared_dependencies ", " names)
  message(STATUS "tickferry::c_shared is not self-contained. It loads ${names}.")
elseif(NOT MSVC)
  set_target_properties(tickferry_c_shared PROPERTIES TICKFERRY_SELF_CONTAINED ON)
  target_sources(tickferry_c_shared PRIVATE src/unload.cpp)
  target_link_options(tickferry_c_shared PRIVATE -static-libstdc++ -static-libgcc)
endif()
