#include "net/bedrock/gate.hpp"

#include <utility>

#include "net/bedrock/checks.hpp"

namespace tickferry::detail {
namespace authority {
namespace {

KeyPair key_for_answers(const ListenOptions& options, const Logger& log) {
  if (options.identity) return lasting_key_of(*options.identity);
  if (options.certificate_file.empty()) {
    log(LogLevel::warning,
        "a nethernet:// listener has no identity, so players are asked to trust it anew after each restart; "
        "make one with `tickferry keygen FILE`, and name it as handshake.identity_file");
  }
  return KeyPair::generate();
}

}  // namespace

// Where anyone may come, the offer's token could show nothing that matters, and so needs no key of the
// issuer.
Bytes check_offer(const OfferGate::Offer& offer, const OfferRules& rules, KeySet& keys, Date now) {
  if (offer.identity.empty() && rules.offline) return {};
  if (offer.identity.empty())
    throw Refusal{"the offer has no identity, and only players who are signed in may join"};
  if (offer.fingerprints.empty()) throw Refusal{"the offer has no fingerprint"};
  const Assertion assertion = read_identity_line(offer.identity);
  const Jws token{assertion.token, "the token"};
  const Jws signature{assertion.fingerprints, "the fingerprint"};
  const bool checks_token = rules.issuer.check_offers && !rules.offline;
  if (checks_token && text_in(member(token.header(), "alg")) == "ES384")
    throw Refusal{"the token is self-signed, and only players who are signed in may join"};
  Bearer bearer = checks_token ? check_issued(token, rules.issuer, keys, now) : read_unchecked(token);
  signature.require_detached_signed_by(bearer.key, signed_text_of(offer.fingerprints));
  return std::move(bearer.key);
}

class Gate::OfferCheck final : public Check {
 public:
  OfferCheck(Gate& gate, Offer offer, std::function<void(Verdict)> done)
      : gate_{gate}, offer_{std::move(offer)}, done_{std::move(done)} {}

  void run(KeySet& keys) override {
    const Date now = gate_.clocks_.date();
    OfferIdentity proved{check_offer(offer_, gate_.rules_, keys, now), gate_.rules_.offline};
    tell({.identity = std::make_shared<const OfferIdentity>(std::move(proved)),
          .own_identity = gate_.identity_.line(now)});
  }
  void refuse(const Refusal& why) override { tell({.refusal = why.what(), .try_later = why.try_later}); }

 private:
  // Once, even if it throws.
  void tell(Verdict verdict) {
    if (const auto done = std::exchange(done_, nullptr)) done(std::move(verdict));
  }

  Gate& gate_;
  const Offer offer_;
  std::function<void(Verdict)> done_;
};

Gate::Gate(const ListenOptions& options, const BedrockConfig& config, const Fingerprint& own,
           const Logger& log, Clocks clocks)
    : rules_{config, options.offline},
      clocks_{std::move(clocks)},
      identity_{key_for_answers(options, log), own},
      examiner_{{most_waiting, most_waiting * longest_identity_line},
                KeySource::of(config, options.key_set),
                clocks_.steady,
                log} {}

void Gate::check(Offer offer, std::function<void(Verdict)> done) {
  if (offer.identity.size() > longest_identity_line)
    return done({.refusal = "the offer's identity has over 32 KiB"});
  const std::string address = offer.address;
  std::size_t bytes = offer.identity.size();
  for (const Fingerprint& each : offer.fingerprints)
    bytes += sizeof each + each.algorithm.size() + each.digest.size();
  examiner_.submit(address, bytes, std::make_unique<OfferCheck>(*this, std::move(offer), std::move(done)));
}

}  // namespace authority

std::unique_ptr<OfferGate> OfferGate::of(const ListenRequest& request, const Fingerprint& own,
                                         const TransportDriver::Logger& log) {
  return std::make_unique<authority::Gate>(request.options, request.bedrock, own, log);
}

}  // namespace tickferry::detail
