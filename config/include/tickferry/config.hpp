#pragma once
/// @file
/// The configuration, and its TOML.
/// Plain values, for any thread. Set fields by name, because more may be added.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tickferry/codec_options.hpp"
#include "tickferry/limits.hpp"
#include "tickferry/link_simulation.hpp"
#include "tickferry/site_options.hpp"

namespace tickferry {

/// `[network]`: the threads that run codecs.
struct NetworkConfig {
  bool async = true;        ///< False: codecs run on the game thread, and no loop starts.
  std::size_t threads = 0;  ///< Of the pool "default". 0: the usable cores less 2, and at least 1.
  std::size_t compression_cache = 16 * Limits::MiB;  ///< For each loop and game thread. 0: none.

  bool operator==(const NetworkConfig&) const = default;
};

/// `[pools.NAME]`: a further group of loops.
struct PoolConfig {
  std::size_t threads = 1;

  bool operator==(const PoolConfig&) const = default;
};

/// `[offload]`: the threads that run Endpoint::offload()'s jobs, for all sites.
struct OffloadConfig {
  std::size_t threads = 4;                        ///< The most. Each starts when a job finds none idle.
  std::size_t capacity = 1024;                    ///< Waiting jobs. One more is refused as `full`.
  std::size_t capacity_bytes = 64 * Limits::MiB;  ///< Their sizes, with OffloadOptions::extra_bytes.

  bool operator==(const OffloadConfig&) const = default;
};

/// `[sites.NAME]`: one game thread's endpoint. The keys of `options` stand directly in that table.
struct SiteConfig {
  std::string pool = "default";  ///< Where its connections go unless they name a pool.
  SiteOptions options{};

  bool operator==(const SiteConfig&) const = default;
};

/// `[listeners.NAME]`: where players come in. ListenOptions says more about each key.
struct ListenerConfig {
  std::string url{};            ///< Such as "quic://[::]:7777".
  std::string site{};           ///< Empty: "main", or the only site.
  std::string pool{};           ///< Empty: the site's pool.
  std::string identity_file{};  ///< Empty: that of `[handshake]`.
  std::optional<Format> format{};
  std::optional<Cipher> cipher{};
  std::string certificate_file{};
  std::string key_file{};
  std::optional<Duration> timeout{};
  std::string origins{};
  bool text = false;
  std::string token_key_file{};
  std::string audience{};
  LinkSimulation simulate{};  ///< `[listeners.NAME.simulate]`
  std::string advertise{};
  bool offline = false;

  bool operator==(const ListenerConfig&) const = default;
};

/// `[handshake]`: the keys for native connections that are opened with none of their own.
struct HandshakeConfig {
  std::string identity_file{};  ///< From `tickferry keygen`. It secures those that are servers.
  std::string server_key{};     ///< A public key, in hex. It secures those that are clients.

  bool operator==(const HandshakeConfig&) const = default;
};

/// `[bedrock]`: who vouches for Minecraft Bedrock players. The defaults are Mojang's service.
struct BedrockConfig {
  std::string issuer = "https://authorization.franchise.minecraft-services.net/";  ///< A token's `iss`.
  std::string audience = "api://auth-minecraft-services/multiplayer";  ///< What its `aud` must name.
  /// Where the issuer's keys are fetched, over HTTPS.
  std::string key_set_url = "https://authorization.franchise.minecraft-services.net/.well-known/keys";
  std::string key_set_file{};  ///< They are read from this JSON file instead, and nothing is fetched.
  std::string ca_file{};       ///< PEM, of those who may vouch for `key_set_url`. Empty: the system's.
  /// Whether a `nethernet` listener checks the token of an offer. The Login's is checked either way.
  bool check_offers = true;

  bool operator==(const BedrockConfig&) const = default;
};

/// `[inspector]`
struct InspectorConfig {
  std::string listen{};      ///< "HOST:PORT", or a port on 127.0.0.1. Empty: no listener.
  std::string token_file{};  ///< A file that holds the bearer token; needed off loopback.
  std::string token_env{};   ///< Or the name of an environment variable that does.
  /// What counts as a stall. Zero: no watchdog. Unset: 1 s, or zero when `async` is false.
  std::optional<Duration> watchdog{};
  bool show_addresses = false;                          ///< Whether snapshots hold the peers' addresses.
  Duration slow_drain = std::chrono::milliseconds{10};  ///< A drain that takes this long is kept as slow.
  Duration timeline{};  ///< How much of the timeline is always kept. Zero: it is recorded only on request.
  std::size_t metric_types = 256;  ///< Packet types below this, and named ones, have metrics of their own.
  std::string certificate_file{};  ///< PEM, with its chain. With `key_file`, the listener speaks HTTPS.
  std::string key_file{};
  Duration slow_tick = std::chrono::milliseconds{50};  ///< A tick that takes this long is kept as slow.

  bool operator==(const InspectorConfig&) const = default;
};

/// `[operations]`: handlers that the host exposes as `POST /ops/NAME`.
struct OperationsConfig {
  std::string listen{};      ///< As InspectorConfig::listen.
  std::string token_file{};  ///< A listener always needs this or `token_env`.
  std::string token_env{};
  std::size_t threads = 8;  ///< Operations that can wait at once.
  std::size_t max_body = 64 * Limits::KiB;
  std::size_t max_depth = 32;                       ///< Of nested JSON.
  Duration timeout = std::chrono::seconds{5};       ///< When the request names none.
  Duration max_timeout = std::chrono::seconds{60};  ///< The most that a request may ask for.
  std::string certificate_file{};                   ///< As InspectorConfig::certificate_file.
  std::string key_file{};

  bool operator==(const OperationsConfig&) const = default;
};

/// `[remote]`: CAF actors in other processes, over mutual TLS. The three PEM files go together.
struct RemoteConfig {
  std::string listen{};  ///< "HOST:PORT", with an explicit host. Empty: this node only connects to others.
  std::string ca_file{};
  std::string certificate_file{};
  std::string key_file{};

  bool operator==(const RemoteConfig&) const = default;
};

/// `[recording]`: traces of a connection's packets. They hold payloads.
struct RecordingConfig {
  std::string directory{};                          ///< Where the files go. Empty: nothing may be recorded.
  std::size_t max_size = 64 * Limits::MiB;          ///< Of one recording's two files together.
  Duration tick = std::chrono::milliseconds{50};    ///< The game's, by which a trace numbers its packets.
  std::size_t max_total_size = 1024 * Limits::MiB;  ///< Of all the recordings in the folder.

  bool operator==(const RecordingConfig&) const = default;
};

enum class LogLevel : std::uint8_t { debug, info, warning, error, off };

/// `[log]`
struct LogConfig {
  LogLevel level = LogLevel::warning;

  bool operator==(const LogConfig&) const = default;
};

/// One thing that is wrong with a configuration.
struct ConfigProblem {
  std::size_t line = 0;  ///< 0 when the value did not come from a file.
  std::string key{};     ///< Dotted, such as "limits.max_batch".
  std::string message{};
};

/// A configuration that cannot be used. what() lists up to 100 problems, one a line.
class ConfigError : public std::runtime_error {
 public:
  ConfigError(std::string_view source, std::vector<ConfigProblem> problems);
  [[nodiscard]] const std::vector<ConfigProblem>& problems() const noexcept { return problems_; }

 private:
  std::vector<ConfigProblem> problems_;
};

/// All the settings of a Runtime. Each member is the TOML table of its name.
struct Config {
  NetworkConfig network{};
  CodecOptions codec{};
  Limits limits{};
  // Its defaults allocate. After a member with a string, GCC 12 would warn wrongly wherever a Config is
  // braced.
  BedrockConfig bedrock{};
  std::map<std::string, PoolConfig> pools{};
  std::map<std::string, SiteConfig> sites{};  ///< Empty: one site named "main".
  InspectorConfig inspector{};
  OperationsConfig operations{};
  RemoteConfig remote{};
  LogConfig log{};
  HandshakeConfig handshake{};
  RecordingConfig recording{};
  /// `[packet_types]`: the names under which the inspector shows packet types, which are 0 to 1023.
  std::map<std::uint16_t, std::string> packet_types{};
  std::map<std::string, ListenerConfig> listeners{};
  LinkSimulation simulate{};  ///< For the connections that this runtime makes over `quic`.
  OffloadConfig offload{};

  /// Reads and validates TOML. `table`, dotted, picks one table of a larger file. Throws ConfigError.
  /// The file is UTF-8 or UTF-16, with at most 1 MiB and 32 levels. A syntax error is reported alone.
  static Config load(const std::filesystem::path& file, std::string_view table = {});
  /// As load(), from text.
  static Config parse(std::string_view toml, std::string_view table = {});

  /// The checks of load(), for a Config filled in code. Runtime calls it. Throws ConfigError.
  void validate() const;

  /// A copy with what is unset filled in: the site "main", each listener's site, the codec's algorithms and
  /// the watchdog. `threads = 0` stays, because it depends on the machine. Without a format, the cipher stays
  /// unset too.
  [[nodiscard]] Config effective() const;

  /// effective() as TOML that parses back to it. It names where secrets are, and holds none.
  [[nodiscard]] std::string to_toml() const;

  bool operator==(const Config&) const = default;
};

}  // namespace tickferry
