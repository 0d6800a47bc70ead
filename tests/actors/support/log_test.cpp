#include "support/log.hpp"

#include <gtest/gtest.h>

#include <optional>
#include <thread>
#include <vector>

namespace tickferry::detail {
namespace {

TEST(Printable, KeepsTextAndReplacesWhatIsBrokenOrSteersATerminal) {
  EXPECT_EQ(printable("Zoë 日本 🎮"), "Zoë 日本 🎮");
  EXPECT_EQ(printable("\x1b[2J\n\x7f\xC2\x9B\u2028\uFEFF"), "?[2J?????");
  // Overlong, a surrogate, beyond U+10FFFF, and cut short: a mark for each byte.
  EXPECT_EQ(printable("\xC0\xAF|\xED\xA0\x80|\xF4\x90\x80\x80|\xE6\x97"), "??|???|????|??");
}

TEST(Printable, CutsBetweenCharacters) { EXPECT_EQ(printable("日本語", 8), "日本"); }

TEST(Log, ASinkThatIsBusyHoldsUpNoOtherThreadAndLosesNoLine) {
  std::vector<std::string> lines;
  std::optional<Log> log;
  const auto sink = [&](LogLevel /*level*/, std::string_view line) {
    if (line == "first") std::thread{[&] { log->write(LogLevel::error, "second"); }}.join();
    lines.emplace_back(line);
  };
  log.emplace(LogLevel::info, sink, false).write(LogLevel::error, "first");
  EXPECT_EQ(lines, (std::vector<std::string>{"first", "second"}));
}

}  // namespace
}  // namespace tickferry::detail
