tickferry_find(toml HEADER toml++/toml.h PACKAGE libtomlplusplus-dev)
tickferry_add_library(config
  src/checks.cpp src/config.cpp src/config_values.cpp src/document.cpp src/reader.cpp src/report.cpp
  src/schema.cpp src/setting.cpp src/source_text.cpp src/text.cpp src/units.cpp)
# toml++ is compiled in, so users of the installed library need nothing of it.
target_link_libraries(tickferry_config PUBLIC tickferry::peers tickferry::bridge
                                       PRIVATE $<BUILD_INTERFACE:tickferry_dep::toml>)
