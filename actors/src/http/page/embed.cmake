# tickferry_embed_page(TARGET) joins this folder's files into one page, and compiles it in as routes.hpp says.
function(tickferry_embed_page target)
  set(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  # In the order in which they run.
  set(script_files dom.js format.js storage.js server.js notice.js past.js axes.js readout.js chart.js charts.js
                   table.js columns.js causes.js operator.js actions.js lag.js tables.js connections.js summary.js
                   timeline.js main.js)
  set(style_files style.css)
  set(markup_files index.html)
  foreach(part script style markup)
    set(${part} "")
    foreach(file IN LISTS ${part}_files)
      file(READ "${folder}/${file}" text)
      string(APPEND ${part} "${text}")
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${file}")
    endforeach()
  endforeach()
  string(CONFIGURE "${markup}" page @ONLY)
  string(REPLACE "\r" "" page "${page}") # a browser drops these before it checks the hashes

  # Characters, because compilers limit the length of a string literal.
  string(HEX "${page}" characters)
  string(REGEX REPLACE "(..)" "'\\\\x\\1',\n" characters "${characters}")
  file(CONFIGURE OUTPUT page_text.cpp @ONLY CONTENT [[
#include "http/routes.hpp"

std::string_view tickferry::detail::http::page_text() noexcept {
  static constexpr char text[] = {@characters@};
  return {text, sizeof text};
}
]])
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/page_text.cpp")
endfunction()
