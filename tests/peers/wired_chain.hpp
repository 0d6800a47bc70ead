#pragma once
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tickferry/chain.hpp"

namespace tickferry::test {

using Batches = std::vector<std::vector<Bytes>>;

struct Decoded {
  Batches batches;
  std::string outcome = "ok";  // or the name of a Cause
  std::string detail;
};

/// A chain that stands on two lists of frames.
class WiredChain final : public Transport {
 public:
  explicit WiredChain(ChainOptions options = {}) : chain{*this, std::move(options)} {}

  /// Returns the frames made since the last call.
  std::vector<Bytes> encode(const Batches& batches = {}) {
    for (const auto& batch : batches) {
      for (const Bytes& packet : batch) chain.send(packet);
      chain.flush();
    }
    return std::exchange(sent_, {});
  }

  Decoded decode(const std::vector<Bytes>& frames) {
    incoming_.insert(incoming_.end(), frames.begin(), frames.end());
    Decoded decoded;
    try {
      for (bool starts = true; const auto packet = chain.receive(); starts = chain.at_batch_end()) {
        if (starts) decoded.batches.emplace_back();
        decoded.batches.back().emplace_back(packet->begin(), packet->end());
      }
    } catch (const Fault& fault) {
      decoded.outcome = to_string(fault.cause());
      decoded.detail = fault.what();
    }
    return decoded;
  }

  [[nodiscard]] TransportTraits traits() const override { return {.polled = true}; }
  bool send(ByteView frame, Reliability reliability) override {
    sent_.emplace_back(frame.begin(), frame.end());
    reliabilities.push_back(reliability);
    return true;
  }
  std::optional<ByteView> receive() override {
    if (incoming_.empty()) return std::nullopt;
    current_ = std::move(incoming_.front());
    incoming_.pop_front();
    return current_;
  }

  std::vector<Reliability> reliabilities;
  Chain chain;

 private:
  std::vector<Bytes> sent_;
  std::deque<Bytes> incoming_;
  Bytes current_;
};

}  // namespace tickferry::test
