#pragma once
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "net/crowd.hpp"
#include "net/token/gate.hpp"
#include "net/webrtc/link.hpp"
#include "net/webrtc/signalling.hpp"

namespace tickferry::detail::webrtc {

/// A listener. It answers offers on the signalling's thread, and offers each link to the game on the hub's,
/// once that has opened its channel.
class Door final : private Hub::Door {
 public:
  static constexpr std::size_t most_half_open = 2048;

  /// Throws std::runtime_error if the port or a file cannot be used.
  Door(const ListenRequest& request, const TransportDriver::Logger& log);
  Door(const Door&) = delete;
  Door& operator=(const Door&) = delete;
  ~Door() override { stop(); }

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  /// Any thread. Throws std::invalid_argument.
  void set_status(std::string_view text);
  void wind_down() { hub_->wind_down(); }

 private:
  using Request = Signalling::Request;
  using Response = Signalling::Response;
  using Respond = Signalling::Respond;

  void stop();
  void route(const Request& request, Respond respond);
  void route_page(const Request& request, Respond respond);
  void route_bedrock(const Request& request, const Respond& respond);
  [[nodiscard]] bool allows_origin(const Request& request);
  void take_offer(const Request& request, const Respond& respond);
  [[nodiscard]] std::vector<Address> candidates_for(const Request& request) const;
  Response answer(const Offer& offer, Credentials credentials, std::vector<Address> candidates,
                  std::string attribute);
  Response refuse(unsigned status, const std::string& why);
  Response refuse_identity(const OfferGate::Verdict& verdict);
  /// False if there is none, and nobody gives way.
  bool make_place(const std::string& machine);

  void postpone(std::function<void()> work) override { signalling_->post(std::move(work)); }
  void greet(Link& link) override;
  void settle(const std::shared_ptr<Link>& link, const std::optional<CloseReason>& failure) override;

  const TransportDriver::Logger log_;
  const std::string name_;  // for the log
  const std::shared_ptr<AcceptQueue> queue_;
  const std::shared_ptr<const PeerSettings> settings_;
  const std::vector<std::string> origins_;
  const std::vector<Address> advertised_;
  const std::size_t most_for_machine_;
  const std::shared_ptr<TokenGate> tokens_;  // null if it asks for none
  std::unique_ptr<OfferGate> identities_;    // null unless it is for Bedrock
  bool told_of_origin_ = false;
  TimePoint next_warning_{};
  std::uint16_t port_ = 0;
  std::shared_ptr<Hub> hub_;
  std::unique_ptr<Signalling> signalling_;

  std::mutex mutex_;
  Crowd<std::shared_ptr<Link>, std::string> half_open_;
  std::string status_ = "{}";
};

}  // namespace tickferry::detail::webrtc
