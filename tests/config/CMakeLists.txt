tickferry_add_test(config_test SOURCES listeners_test.cpp problems_test.cpp reference_test.cpp values_test.cpp
                   LIBRARIES tickferry::config)
