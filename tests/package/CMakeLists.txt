function(add_package_test name)
  add_test(NAME Package.${name} COMMAND ${ARGN})
  set_tests_properties(Package.${name} PROPERTIES LABELS package TIMEOUT 900 SKIP_RETURN_CODE 77 COST 5 ENVIRONMENT
    "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR};CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}")
endfunction()

# The same code twice. Only the version script lets it be unmapped; without, it shows what the archives export.
add_library(package_plugin_code OBJECT plugin.cpp)
tickferry_configure_test_code(package_plugin_code)
target_link_libraries(package_plugin_code PUBLIC tickferry::tickferry)
set_target_properties(package_plugin_code PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                                     VISIBILITY_INLINES_HIDDEN ON)
foreach(plugin package_plugin package_plugin_unscripted)
  add_library(${plugin} MODULE)
  target_link_libraries(${plugin} PRIVATE package_plugin_code)
  target_link_options(${plugin} PRIVATE LINKER:--no-undefined)
endforeach()
target_link_options(package_plugin PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/tests/bridge/plugin.map")

add_package_test(PluginUnloadsFiftyTimes plugin_host $<TARGET_FILE:package_plugin> 50 heap)
# Blocks in the allocator's per-thread caches would count as in use.
set_property(TEST Package.PluginUnloadsFiftyTimes APPEND PROPERTY ENVIRONMENT
             GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1)

set(check bash "${CMAKE_CURRENT_SOURCE_DIR}/check.sh")
add_package_test(PluginExportsNothingOfOurs ${check} exports $<TARGET_FILE:package_plugin>
                 $<TARGET_FILE:package_plugin_unscripted>)
add_package_test(FetchContent ${check} fetch_content -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
                 -DTICKFERRY_WERROR=${TICKFERRY_WERROR})

add_package_test(UnsupportedVersionsAreRefused ${check} versions)

if(TICKFERRY_INSTALL AND PROJECT_IS_TOP_LEVEL AND TARGET tickferry_command)
  set(debs "${CMAKE_CURRENT_BINARY_DIR}/deb")
  add_package_test(Deb ${check} deb "${debs}" "${PROJECT_BINARY_DIR}")
  add_package_test(FindPackage ${check} find_package "${debs}")
  add_package_test(Components ${check} components "${debs}")
  add_package_test(PkgConfig ${check} pkg_config "${debs}")
  add_package_test(BedrockExample ${check} bedrock_example "${debs}")
  set_tests_properties(Package.BedrockExample PROPERTIES FIXTURES_REQUIRED deb)
  set_tests_properties(Package.Deb PROPERTIES FIXTURES_SETUP deb)
  set_tests_properties(Package.FindPackage Package.Components Package.PkgConfig PROPERTIES FIXTURES_REQUIRED deb)
  if(TICKFERRY_C_SHARED)
    add_package_test(SharedLibrary ${check} shared_library "${debs}" $<TARGET_FILE:plugin_host>)
    set_tests_properties(Package.SharedLibrary PROPERTIES FIXTURES_REQUIRED deb LABELS "c;package")
  endif()
endif()

if(TICKFERRY_INSTALL AND TICKFERRY_C_SHARED)
  add_package_test(PythonEchoesThroughCtypes ${check} ctypes "${PROJECT_BINARY_DIR}")
  set_tests_properties(Package.PythonEchoesThroughCtypes PROPERTIES LABELS "c;package")
endif()
