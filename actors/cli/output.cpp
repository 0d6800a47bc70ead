#include "output.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace tickferry::cli {
namespace {

[[noreturn]] void refuse() {
  throw std::system_error{errno, std::generic_category(), "cannot write to standard output"};
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) refuse();
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) refuse();
}

}  // namespace tickferry::cli
