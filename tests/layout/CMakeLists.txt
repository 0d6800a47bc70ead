tickferry_add_test(layout_test SOURCES layout_test.cpp manual_test.cpp)
