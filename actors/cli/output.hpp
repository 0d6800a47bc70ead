#pragma once
// Standard output. Both throw std::system_error if it cannot be written.
#include <string_view>

namespace tickferry::cli {

void print(std::string_view text);
void flush_output();

}  // namespace tickferry::cli
