if(NOT TICKFERRY_INSTALL OR NOT PROJECT_IS_TOP_LEVEL OR NOT TARGET tickferry_command)
  return()
endif()

add_test(NAME Tutorial.DoesWhatItsPageSays
         COMMAND /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/follow.py" "${PROJECT_SOURCE_DIR}/docs/tutorial.md"
                 "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}")
set_tests_properties(Tutorial.DoesWhatItsPageSays PROPERTIES LABELS tutorial TIMEOUT 900 COST 5 ENVIRONMENT
  "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR};CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}")

add_test(NAME Tutorial.APageThatIsWrongFails
         COMMAND /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/follow_test.py")
set_tests_properties(Tutorial.APageThatIsWrongFails PROPERTIES LABELS tutorial TIMEOUT 300)
