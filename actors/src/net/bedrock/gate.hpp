#pragma once
#include "net/bedrock/clocks.hpp"
#include "net/bedrock/examiner.hpp"
#include "net/bedrock/offer_gate.hpp"
#include "net/bedrock/server_identity.hpp"

namespace tickferry::detail::authority {

/// What an offer must show.
struct OfferRules {
  BedrockConfig issuer{};
  bool offline = false;
};

/// Returns the key that has signed its fingerprints. Throws a Refusal, or KeysPending.
Bytes check_offer(const OfferGate::Offer& offer, const OfferRules& rules, KeySet& keys, Date now);

class Gate final : public OfferGate {
 public:
  static constexpr std::size_t most_waiting = 512;

  Gate(const ListenOptions& options, const BedrockConfig& config, const Fingerprint& own, const Logger& log,
       Clocks clocks = {});

  void check(Offer offer, std::function<void(Verdict)> done) override;

 private:
  class OfferCheck;

  const OfferRules rules_;
  const Clocks clocks_;
  ServerIdentity identity_;  // the examiner's thread's
  Examiner examiner_;
};

}  // namespace tickferry::detail::authority
