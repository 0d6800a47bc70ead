#pragma once
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "bedrock/verify.hpp"
#include "game/usher.hpp"
#include "net/bedrock/examiner.hpp"
#include "net/held_bytes.hpp"

namespace tickferry::detail::login {

/// What a Login's connections share. They and the endpoint keep it past its Login's end, from when on it
/// refuses everyone. Game thread.
class Desk final : public Reception, public std::enable_shared_from_this<Desk> {
 public:
  static constexpr authority::Examiner::Room room{.checks = 1024, .bytes = std::size_t{128} << 20U};

  Desk(EndpointState& endpoint, bedrock::LoginOptions options);

  void receive(const Connection& connection) override;
  [[nodiscard]] bool is_staffed() const noexcept override { return examiner_ != nullptr; }
  /// As Login::begin().
  void begin(const Connection& connection, ByteView offer_key);
  /// It touches nothing of the endpoint's, which may be gone.
  void stop() noexcept;

  [[nodiscard]] const bedrock::LoginOptions& options() const noexcept { return options_; }
  /// The examiner's thread may read them too.
  [[nodiscard]] const Rules& rules() const noexcept { return rules_; }
  /// Only while it is staffed.
  [[nodiscard]] authority::Examiner& examiner() const noexcept { return *examiner_; }
  /// The client data that is kept for one who has yet to answer the handshake. False if too much is, and most
  /// of all for that machine.
  bool count(const std::string& machine, std::size_t before, std::size_t now);
  /// Inside a drain: logs what the key set's thread has had to say.
  void log_notes();

  // Shared, so that one may replace itself, or destroy the Login.
  std::shared_ptr<const std::function<void(const Connection&, bedrock::Player)>> player_handler;
  std::shared_ptr<const std::function<void(const Connection&, const CloseReason&)>> failure_handler;

 private:
  struct Share {
    std::size_t bytes = 0;
    std::size_t charged = 0;
  };

  void note(LogLevel level, std::string_view text);

  EndpointState& endpoint_;
  bedrock::LoginOptions options_;
  Rules rules_;
  HeldBytes held_;
  std::map<std::string, Share> shares_;
  // That thread cannot log by itself: it may outlive the runtime, whose sink may be for the game thread only.
  std::mutex notes_mutex_;
  std::vector<std::pair<LogLevel, std::string>> notes_;
  std::unique_ptr<authority::Examiner> examiner_;
};

}  // namespace tickferry::detail::login
