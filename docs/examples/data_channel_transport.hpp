#pragma once
#include <memory>
#include <mutex>
#include <tickferry/transport.hpp>
#include <utility>

/// `Channel` stands for a WebRTC library's data channel, whose callbacks run on that library's threads.
template <class Channel>
class DataChannelTransport final : public tickferry::Transport {
 public:
  DataChannelTransport(std::shared_ptr<Channel> reliable, std::shared_ptr<Channel> unreliable)
      : reliable_{std::move(reliable)}, unreliable_{std::move(unreliable)} {}

  [[nodiscard]] tickferry::TransportTraits traits() const override { return {.worker_may_send = true}; }

  void start(const std::shared_ptr<tickferry::Inlet>& inlet) override {
    const auto reader = std::make_shared<Reader>();
    reliable_->on_message([=](tickferry::ByteView message) {
      const std::lock_guard lock{reader->mutex};
      reader->inside_frame = !message.empty() && message[0] != 0;
      inlet->feed(message);
    });
    // An unreliable message is a whole frame. Between another frame's pieces, it counts as lost.
    unreliable_->on_message([=](tickferry::ByteView message) {
      const std::lock_guard lock{reader->mutex};
      if (!reader->inside_frame && !message.empty() && message[0] == 0) inlet->feed(message);
    });
    reliable_->on_buffer_low([=] { inlet->writable(); });
    reliable_->on_closed([=] { inlet->closed(); });
  }

  bool send(tickferry::ByteView message, tickferry::Reliability /*reliability*/) override {
    if (reliable_->buffered_bytes() > 1'000'000) return false;  // it waits in the runtime, under its limits
    reliable_->send(message);
    return true;
  }
  void close() override { reliable_->close(); }

 private:
  struct Reader {
    std::mutex mutex;
    bool inside_frame = false;
  };

  std::shared_ptr<Channel> reliable_;
  std::shared_ptr<Channel> unreliable_;
};
