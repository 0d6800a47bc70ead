#include "loop/report.hpp"

#include <gtest/gtest.h>

#include <string>

namespace tickferry::detail {
namespace {

TEST(ReportStream, EachReportIsReadInPlaceWhateverThePayloadBeforeIt) {
  constexpr std::uint32_t count = 20;
  Recipient recipient;
  ReportList list;
  for (std::uint32_t size = 0; size < count; ++size) {
    list.add({&recipient, DecodedBatch{TimePoint{Duration{size}}}}, bytes_of(std::string(size, 'p')));
    list.add({&recipient, FinishCommand{UINT32_MAX - size}}, {});
  }
  ByteView unread = list.stream.view();
  const auto next = [&]() -> const Report& {
    const auto& report = *reinterpret_cast<const Report*>(unread.data());
    unread = unread.subspan(report.stride());
    return report;
  };
  for (std::uint32_t size = 0; size < count; ++size) {
    const Report& batch = next();
    EXPECT_EQ(text_of(batch.payload()), std::string(size, 'p'));
    EXPECT_EQ(std::get<DecodedBatch>(batch.event).arrival.time_since_epoch().count(), size);
    EXPECT_EQ(std::get<FinishCommand>(std::get<OutletCall>(next().event)).bytes, UINT32_MAX - size);
  }
  EXPECT_TRUE(unread.empty());
}

}  // namespace
}  // namespace tickferry::detail
