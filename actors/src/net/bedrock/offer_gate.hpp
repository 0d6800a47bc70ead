#pragma once
// The `a=identity` lines of a NetherNet offer and of its answer.
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "net/driver.hpp"
#include "tickferry/bytes.hpp"

namespace tickferry::detail {

/// What an offer has proved, for the Login that follows it.
struct OfferIdentity {
  Bytes key;             // as KeyPair::public_key(); empty if the offer had no identity
  bool offline = false;  // its listener admits players who are not signed in
};

/// One `a=fingerprint` line, spelt as it stands there.
struct Fingerprint {
  std::string algorithm;  // such as "sha-256"
  std::string digest;     // such as "AA:BB:..."
};

/// Checks the offers of one listener, and vouches for its answers. Any thread.
class OfferGate {
 public:
  struct Offer {
    std::string identity;  // the value of `a=identity`, or empty
    std::vector<Fingerprint> fingerprints;
    std::string address;  // the peer's, such as "203.0.113.7:5000"
  };
  struct Verdict {
    std::shared_ptr<const OfferIdentity> identity{};  // null if it is refused
    std::string own_identity{};                       // the value of the answer's `a=identity`
    std::string refusal{};   // for the client and the log, so it quotes nothing of the offer
    bool try_later = false;  // the refusal is not the client's fault
  };

  /// `own` is that of the listener's DTLS certificate. Throws std::runtime_error if a file cannot be used.
  static std::unique_ptr<OfferGate> of(const ListenRequest& request, const Fingerprint& own,
                                       const TransportDriver::Logger& log);

  /// Joins its threads. After it, no `done` is called, and those that were waiting have been destroyed.
  virtual ~OfferGate() = default;
  /// It never blocks. `done` is called once, on a thread of the gate's or inside this call.
  virtual void check(Offer offer, std::function<void(Verdict)> done) = 0;
};

}  // namespace tickferry::detail
