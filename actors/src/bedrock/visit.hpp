#pragma once
#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "bedrock/desk.hpp"

namespace tickferry::detail::login {

/// Sends a last packet, and leaves the client time to read it.
void part_with(const Connection& connection, ByteView last_packet, std::string detail);

/// One connection's way through the login. Game thread.
class Visit final : public Usher {
 public:
  Visit(std::shared_ptr<Desk> desk, Circumstances circumstances)
      : desk_{std::move(desk)}, circumstances_{std::move(circumstances)} {}
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() override { let_go(); }

  void on_packet(const Connection& connection, ByteView packet, bool more) override;
  [[nodiscard]] bool has_news() const noexcept override { return stage_ == Stage::checks && verdict_->given; }
  void on_news(const Connection& connection) override;
  void on_end(const Connection& connection, const CloseReason& reason) override;

 private:
  /// What it waits for.
  enum class Stage : std::uint8_t { settings, login, checks, handshake, nothing };

  /// The examiner's until it is `given`. It has no player if the check was dropped.
  struct Verdict {
    std::optional<bedrock::Player> player;
    std::optional<Handshake> handshake;
    std::optional<authority::Refusal> refusal;
    std::atomic<bool> given{false};
  };
  class LoginCheck;

  void take_settings(const Connection& connection, ByteView packet);
  void take_login(const Connection& connection, ByteView packet, bool more);
  void require_service() const;
  void let_go() noexcept;
  void admit(const Connection& connection);
  void refuse(const Connection& connection, const authority::Refusal& why);

  const std::shared_ptr<Desk> desk_;
  Circumstances circumstances_;
  Stage stage_ = Stage::settings;
  std::int32_t protocol_ = 0;  // until one that is served has come
  std::shared_ptr<Verdict> verdict_;
  std::string machine_;
  std::size_t counted_ = 0;  // by the desk
};

}  // namespace tickferry::detail::login
