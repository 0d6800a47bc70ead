set(checks "")
if(NOT TICKFERRY_QUICK_TESTS) # each of these compiles the drain queue again
  set(checks queue unload example)
endif()
if(TICKFERRY_LISTENERS AND ((WIN32 AND TICKFERRY_C_SHARED) OR (TICKFERRY_INSTALL AND NOT WIN32)))
  list(APPEND checks runtime)
endif()
foreach(check IN LISTS checks)
  add_test(NAME Rust.${check}
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/check.sh" "${PROJECT_BINARY_DIR}" ${system} ${check})
  set_tests_properties(Rust.${check} PROPERTIES LABELS rust TIMEOUT 900 SKIP_RETURN_CODE 77 COST 20)
endforeach()
