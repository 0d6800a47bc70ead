function(add_page_test name script)
  add_test(NAME ${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${script} $<TARGET_FILE:tickferry_command>)
  set_tests_properties(${name} PROPERTIES LABELS page SKIP_RETURN_CODE 77 TIMEOUT 600 COST 20)
endfunction()

add_page_test(Page.AgainstTheDemo against_demo.py)
add_page_test(Page.AgainstAMock against_mock.py)
