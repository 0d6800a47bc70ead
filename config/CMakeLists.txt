tickferry_find_for_config()
tickferry_add_library(config
  src/address.cpp src/checks.cpp src/config.cpp src/config_values.cpp src/document.cpp src/identity.cpp src/reader.cpp
  src/reloading.cpp src/report.cpp src/schema.cpp src/setting.cpp src/source_text.cpp src/text.cpp
  src/text_decoder.cpp src/units.cpp src/url.cpp src/utf8.cpp)
# toml++ is compiled in, so users of the installed library need nothing of it.
target_link_libraries(tickferry_config PUBLIC tickferry::peers tickferry::bridge
                                       PRIVATE tickferry_dep::fmt tickferry_dep::utf8proc ${tickferry_system_libraries}
                                               $<BUILD_INTERFACE:tickferry_dep::toml>)
