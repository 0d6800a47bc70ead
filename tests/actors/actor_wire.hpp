#pragma once
// A scripted ActorTransport, and a rig whose players each have one.
#include <map>

#include "actors/rig.hpp"
#include "net/actor_transport.hpp"

namespace tickferry::test {

/// The test's end of it. Its frames and its close go on to a Wire. Any thread.
class ActorWire {
 public:
  using Sending = detail::ActorTransport::Sending;

  static std::unique_ptr<Transport> transport(std::shared_ptr<ActorWire> end,
                                              std::unique_ptr<Transport> wire) {
    return std::make_unique<Scripted>(std::move(end), std::move(wire));
  }

  /// Those since the last time.
  Texts calls() {
    return locked([&] { return std::exchange(calls_, {}); });
  }
  std::vector<Sending> taken() {
    return locked([&] { return taken_; });
  }
  Threads workers() {
    return locked([&] { return workers_; });
  }
  detail::ActorInlet& inlet() {
    return *locked([&] { return inlet_; });
  }
  /// Runs inside the next work().
  void in_next_work(std::function<void()> action) {
    locked([&] { in_work_ = std::move(action); });
  }

  std::atomic<bool> ready_to_close{true};
  std::atomic<bool> got_work_while_closing{false};

 private:
  class Scripted final : public detail::ActorTransport {
   public:
    Scripted(std::shared_ptr<ActorWire> end, std::unique_ptr<Transport> wire)
        : end_{std::move(end)}, wire_{std::move(wire)} {}

    [[nodiscard]] TransportTraits traits() const override {
      TransportTraits own = wire_->traits();
      own.skips_handshake = true;
      return own;
    }
    void start(const std::shared_ptr<Inlet>& inlet) override {
      end_->locked([&] { end_->inlet_ = std::static_pointer_cast<detail::ActorInlet>(inlet); });
      wire_->start(inlet);
    }
    void take(ByteView frame, const Sending& how) override {
      note("take");
      end_->locked([&] { end_->taken_.push_back(how); });
      wire_->send_on(how.channel, frame, how.reliability);
    }
    void flush() override { note("flush"); }
    void work() override {
      note("work");
      end_->locked([&] { end_->workers_.insert(std::this_thread::get_id()); });
      if (const auto action = end_->locked([&] { return std::exchange(end_->in_work_, {}); })) action();
    }
    void set_priority(std::uint8_t channel, int priority) override {
      note("priority " + std::to_string(channel) + " " + std::to_string(priority));
    }
    void redirect(const std::string& url, const std::string& token) override {
      note("redirect " + url + " " + token);
    }
    [[nodiscard]] bool is_ready_to_close() override { return end_->ready_to_close; }
    void set_close_reason(const CloseReason& reason) override { wire_->set_close_reason(reason); }
    void close() override { end("close"); }
    void abandon(Cause /*cause*/) override { end("abandon"); }

   private:
    void note(std::string call) {
      end_->locked([&] { end_->calls_.push_back(std::move(call)); });
    }
    void end(std::string call) {
      note(std::move(call));
      end_->got_work_while_closing = end_->inlet().request_work();
      wire_->close();
    }

    std::shared_ptr<ActorWire> end_;
    std::unique_ptr<Transport> wire_;
  };

  template <class Call>
  std::invoke_result_t<Call> locked(Call call) {
    const std::lock_guard lock{mutex_};
    return call();
  }

  std::mutex mutex_;
  std::shared_ptr<detail::ActorInlet> inlet_;
  Texts calls_;
  std::vector<Sending> taken_;
  Threads workers_;
  std::function<void()> in_work_;
};

class ActorRig : public Rig {
 public:
  explicit ActorRig(Mode chosen) : Rig{chosen} {}

  /// Activated and at rest, with no calls so far.
  Player& join_actor(ConnectionOptions options = {}) {
    const auto end = std::make_shared<ActorWire>();
    wrap_next = [end](std::unique_ptr<Transport> wire) { return ActorWire::transport(end, std::move(wire)); };
    Player& player = join(std::move(options));
    ends_[&player] = end;
    tick();
    end->calls();
    return player;
  }
  ActorWire& actor_of(const Player& player) { return *ends_.at(&player); }
  detail::ActorInlet& inlet_of(const Player& player) { return actor_of(player).inlet(); }
  /// The call that follows frames.
  [[nodiscard]] std::string push() const { return mode.async ? "work" : "flush"; }

 private:
  std::map<const Player*, std::shared_ptr<ActorWire>> ends_;
};

class ActorModeTest : public testing::TestWithParam<Mode>, public ActorRig {
 protected:
  ActorModeTest() : ActorRig{GetParam()} {}
};

class ActorWorkersTest : public testing::Test, public ActorRig {
 protected:
  ActorWorkersTest() : ActorRig{workers} {}
};

inline constexpr SendOptions lossy{.reliability = Reliability::unreliable};
inline constexpr SendOptions second_channel{.channel = 1};

}  // namespace tickferry::test

/// Declares a suite that runs inline and with workers.
#define TICKFERRY_WITH_ACTOR_TRANSPORTS(suite)                          \
  using suite = ActorModeTest; /* NOLINT(bugprone-macro-parentheses) */ \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(no_workers, workers), mode_name)
