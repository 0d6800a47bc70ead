#pragma once
#include <cstdint>
#include <optional>

#include "loop/command.hpp"
#include "tickferry/detail/handshake.hpp"

namespace tickferry::detail {

class Session;

/// A session's way from opening to being a player: the switches of its codec, its activation, and a
/// stranger's deadline. Game thread.
class Login {
 public:
  /// Who brings it to activation.
  enum class Kind : std::uint8_t {
    by_host,
    secure,  // the secure handshake
    ready,   // nobody need: its format has no switches, or its transport has the cipher
  };

  /// `pool` is the index of the first loop of its pool.
  Login(Session& session, Kind kind, const CodecOptions& chosen, std::uint16_t pool)
      : codec{chosen},
        session_{session},
        compression_{chosen.compression_options()},
        pool_{pool},
        kind_{kind} {}

  /// Before its transport is started.
  void prepare();
  /// After it.
  void begin();

  // The calls of Connection.
  void enable_compression(const CompressionChange& change, Direction direction);
  void enable_encryption(const Key& key, Direction direction);
  void activate();

  void note_secured();
  /// The game has taken a stranger's packet, and has neither held nor closed it.
  void note_accepted();
  /// True too if it has no secure one.
  [[nodiscard]] bool is_past_handshake() const noexcept;
  /// Whether its handshake would go on only in drains.
  [[nodiscard]] bool needs_drains() const noexcept;

  [[nodiscard]] TimePoint deadline() const;
  void on_deadline();

  const CodecOptions codec;

 private:
  void check_switch(Direction direction) const;
  void switch_codec(Control control);
  void offload();
  void stop_being_stranger() noexcept;

  Session& session_;
  CompressionOptions compression_;  // what a switch does not set stays as it is here
  TimePoint reprieve_{};            // for a stranger whose first packet came in time, and waits for a drain
  const std::uint16_t pool_;
  const Kind kind_;
  bool activated_ = false;
  KeyedDirections keys_;
};

/// Both ends of a connection that needs no activate() decode every algorithm, so it always has an id byte.
inline CompressionOptions with_id_byte(CompressionOptions options) noexcept {
  if (options.algorithm == Compression::off) options.algorithm = Compression::none;
  return options;
}

}  // namespace tickferry::detail
