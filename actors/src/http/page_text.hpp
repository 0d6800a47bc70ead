#pragma once
#include <string_view>

namespace tickferry::detail::http {

/// The files of page/ as one HTML document, with one <style> and one <script>. page/embed.cmake defines it.
std::string_view page_text() noexcept;

}  // namespace tickferry::detail::http
