# Flags are set target by target, so that a parent project's stay as they are.
function(tickferry_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF UNITY_BUILD ${TICKFERRY_UNITY_BUILD}
                                             UNITY_BUILD_BATCH_SIZE 0)
  if(WIN32)
    target_compile_definitions(${target} PRIVATE _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI NOMINMAX=1)
  endif()
  if(MINGW)
    target_compile_options(${target} PRIVATE -Wa,-mbig-obj)
  endif()
  if(MSVC) # clang-cl too
    target_compile_options(${target} PRIVATE /W3 /bigobj /utf-8 /permissive- $<$<BOOL:${TICKFERRY_WERROR}>:/WX>)
    # Attributes in gnu:: are hints, which these may ignore.
    target_compile_options(${target} PRIVATE $<IF:$<CXX_COMPILER_ID:Clang>,-Wno-unknown-attributes,/wd5030>)
    target_compile_definitions(${target} PRIVATE _CRT_SECURE_NO_WARNINGS)
  elseif(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                                             $<$<BOOL:${TICKFERRY_WERROR}>:-Werror>)
    # __FILE__ must not name the checkout, or ccache could not share objects between two of them.
    target_compile_options(${target} PRIVATE "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports overlapping copies inside std::string's operator+ that cannot happen.
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
endfunction()

# A static library tickferry::NAME, fit to link into a shared object without being exported from it.
function(tickferry_add_library name)
  set(target tickferry_${name})
  add_library(${target} STATIC ${ARGN})
  add_library(tickferry::${name} ALIAS ${target})
  set_property(GLOBAL APPEND PROPERTY TICKFERRY_LIBRARIES ${name}) # each is a component of the installed package
  tickferry_configure_target(${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON
                                             CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endfunction()

# tickferry_add_unit(TARGET NAME SOURCES...) adds sources that are compiled together, and apart from the target's
# other units, so that a change rebuilds only its own. All of that target's sources must be added this way.
function(tickferry_add_unit target name)
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${name})
endfunction()
