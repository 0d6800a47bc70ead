# The tests that only Windows has. Those of the other folders run here too, but for these:
#   Quota.*                      reads cgroups
#   Listeners.Sigpipe*           Windows has no SIGPIPE
#   Listeners.DescriptorsAbove*, Remote.ListenersRestWhile*, Recordings.ALimitOnFileSizes*
#                                change the process's limit on descriptors or on file sizes
#   EnetNetwork.AStepOfTheWall*  ENet reads the wall clock only on Linux
#   three of EnetPlaces.*        need a second address on loopback, and Wine sends from 127.0.0.1 alone
#   EnetSocket.*                 replace Linux's sendmsg, and use its socket filter
#   Metrics.PromtoolAcceptsThem, Noise.AgainstDissononce, Page.* in Chromium, Tutorial.*
#                                run Linux programs
#   half of Command.ReportsFilesThatCannotBeReadOrWritten
#                                writes to /dev/full
#   Interop.*, Compat.raknet_*   RakNet is built for Linux only, and its clients run in a network namespace
#   Splice.AHostLoadsThePlugin*  its plugin is a shared object for Mojang's Linux server
#   Package.*                    check a .deb and ELF files; Windows.* checks the .zip and the DLLs

function(add_windows_test name)
  add_test(NAME Windows.${name} COMMAND ${ARGN})
  # Under Wine, a hundred loads of a DLL take over two minutes on a quick machine.
  set_tests_properties(Windows.${name} PROPERTIES LABELS windows TIMEOUT 600 COST 10)
endfunction()

set(loads 100)
set(runtimes 2000)
if(TICKFERRY_QUICK_TESTS)
  set(loads 5)
  set(runtimes 100)
endif()

tickferry_add_test(windows_test SOURCES process_test.cpp LIBRARIES tickferry::core)
target_compile_definitions(windows_test PRIVATE RUNTIMES=${runtimes})

add_executable(exit_host exit_host.cpp)
tickferry_configure_test_code(exit_host)
target_link_libraries(exit_host PRIVATE test_support)

if(TICKFERRY_LISTENERS)
  tickferry_add_test(windows_sockets_test SOURCES sockets_test.cpp
                     LIBRARIES tickferry::tickferry tickferry::platform tickferry_dep::ssl)

  add_library(windows_plugin MODULE plugin.cpp)
  tickferry_configure_test_code(windows_plugin)
  target_link_libraries(windows_plugin PRIVATE tickferry::tickferry tickferry::platform tickferry_dep::ssl test_support)
  add_dependencies(windows_plugin plugin_host)
  add_windows_test(ADllUnloadsAgainAndAgain plugin_host $<TARGET_FILE:windows_plugin> ${loads} descriptors)
  add_windows_test(AProcessEndsWithoutAShutdown exit_host $<TARGET_FILE:windows_plugin>)
endif()

if(TICKFERRY_LISTENERS AND TICKFERRY_C_SHARED)
  tickferry_link_quickly(tickferry_c_shared)
  add_library(c_plugin MODULE ../compat/mod.c)
  tickferry_configure_c_code(c_plugin)
  target_link_libraries(c_plugin PRIVATE tickferry::c_shared)
  set_target_properties(c_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  set(dll $<TARGET_FILE:tickferry_c_shared>)
  set(check bash "${CMAKE_CURRENT_SOURCE_DIR}/check.sh")
  add_windows_test(TheCDllUnloadsAgainAndAgain plugin_host $<TARGET_FILE:c_plugin> ${loads} descriptors ${dll})
  add_windows_test(TheCDllExportsOnlyItsFunctionsAndImportsOnlyTheSystem ${check} exports ${dll})
  add_windows_test(AProgramForTheMsvcTargetCallsTheCDll ${check} msvc "${PROJECT_BINARY_DIR}")
  set_property(TEST Windows.TheCDllUnloadsAgainAndAgain Windows.AProgramForTheMsvcTargetCallsTheCDll
                    Windows.TheCDllExportsOnlyItsFunctionsAndImportsOnlyTheSystem APPEND PROPERTY LABELS c)
endif()
