#pragma once
// Stand-ins for all that is around a driver's parts, so that each can be tested with no runtime or thread.
#include <gmock/gmock.h>

#include <array>
#include <string>
#include <vector>

#include "loop/driver.hpp"

namespace tickferry::test::parts {

using namespace detail;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Lines = std::vector<std::string>;

/// What a transport has been asked to do.
struct TransportLog {
  Lines calls;
  bool accepting = true;
  bool broken = false;
};

class LoggingTransport final : public Transport {
 public:
  explicit LoggingTransport(TransportLog& log) : log_{log} {}

  [[nodiscard]] TransportTraits traits() const override { return {}; }
  bool send(ByteView frame, Reliability /*reliability*/) override {
    if (log_.broken) throw std::runtime_error{"cable cut"};
    if (log_.accepting) log_.calls.push_back("send " + std::string{text_of(frame)});
    return log_.accepting;
  }
  void flush() override { log_.calls.emplace_back("flush"); }
  void resume() override { log_.calls.emplace_back("resume"); }
  void close() override { log_.calls.emplace_back("close"); }

 private:
  TransportLog& log_;
};

/// The game thread and the actor, as a driver sees them.
struct Surroundings : ReportSink, CodecListener, ConnectionMailbox {
  explicit Surroundings(const Limits& limits = {}, TransportTraits traits = {.worker_may_send = true})
      : shared{limits, &clock}, context{shared, recipient, 1, traits} {}

  void report(const Report& report, ByteView payload) override {
    constexpr std::array names{"batch",  "stalled", "flushed",       "lingering",    "fenced",   "ended",
                               "outlet", "secured", "made reliable", "output ended", "peer left"};
    EXPECT_EQ(report.to, &recipient);
    reports.push_back(names.at(report.event.index()) +
                      (payload.empty() ? "" : " " + std::string{text_of(payload)}));
  }
  void on_input() override { ++announcements; }
  void on_large_backlog(bool large) override { backlog_changes.push_back(large); }
  void on_excess_input(QueueDepth /*frame*/) override {}
  void on_send_progress() override {}
  void on_peer_gone() override {}
  [[nodiscard]] bool leads_shutdown() const override { return false; }
  void poke(const void* /*frame*/) override { ++pokes; }

  ManualClock clock;
  SharedState shared;
  Recipient recipient;
  CodecContext context;
  TransportLog transport;
  Lines reports;
  int pokes = 0;
  int announcements = 0;
  std::vector<bool> backlog_changes;
};

}  // namespace tickferry::test::parts
