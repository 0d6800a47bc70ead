#pragma once
/// @file
/// The runtime, which owns the threads, the listeners and the endpoints.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tickferry/config.hpp"
#include "tickferry/endpoint.hpp"
#include "tickferry/snapshot.hpp"

namespace tickferry {

class Runtime;
namespace detail {
struct CafSetup;
struct RuntimeState;
RuntimeState& state_of(const Runtime& runtime) noexcept;
}  // namespace detail

/// What a file cannot say. Set fields by name, because more may be added.
struct RuntimeOptions {
  const Clock* clock = nullptr;  ///< Must outlive the runtime and its tickets.
  /// Replaces standard error. Called on the log thread, or on the game thread if the runtime has none.
  /// Without that thread, lines that a full standard error has kept waiting go out with the next line.
  std::function<void(LogLevel, std::string_view)> log_sink{};
  std::shared_ptr<detail::CafSetup> caf{};  ///< Filled by tickferry/caf.hpp.
  /// @private
  DrainSite* lent_site = nullptr;  // a SiteServer's
};

/// What Runtime::shutdown() did, and left undone. A plain value.
struct ShutdownReport {
  /// Before the deadline, every connection was closed with nothing unsent, and no offloaded job was running.
  bool complete = false;
  std::size_t jobs_never_ran = 0;      ///< Their callers got `closed`.
  std::size_t connections_closed = 0;  ///< By this shutdown.
  std::size_t connections_left = 0;    ///< They need their game thread, or are stuck.
  std::size_t unsent_bytes = 0;        ///< Of sealed batches that no transport took, or that one still holds.
  std::size_t unsent_open_batches = 0;  ///< Other game threads' batches that were never flushed.
  std::vector<std::string> stuck{};     ///< What was still running at the deadline.
};

/// The ports in use, which matter when the configuration asked for port 0. Zero: not listening.
struct ListenerPorts {
  std::uint16_t inspector = 0;
  std::uint16_t operations = 0;
  std::uint16_t remote = 0;
};

/// Owns the threads, and one Endpoint for each site. Any thread; several can live in one process.
class Runtime {
 public:
  /// Starts the threads and listeners that `config` asks for. Throws ConfigError, or std::runtime_error if
  /// a port, token, identity or certificate cannot be used; nothing is then left running.
  explicit Runtime(const Config& config = {}, RuntimeOptions options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  /// Shuts down within `close_timeout` unless that was done, waits for stuck work, and joins every thread.
  /// It calls the flush callbacks that no drain has called, and no handler. No game thread may be inside its
  /// endpoint, and the caller may not be an offloaded job. Transports that are still open and belong to a
  /// game thread are destroyed here, so if there are any, let that thread destroy the runtime.
  ~Runtime();

  /// The site "main", or the only site. Throws std::invalid_argument, listing the names, if there is none.
  [[nodiscard]] Endpoint& endpoint() const;
  /// The site of that name. Throws as endpoint().
  [[nodiscard]] Endpoint& endpoint(std::string_view site) const;

  /// A copy of the effective configuration.
  [[nodiscard]] Config config() const;
  /// Applies the limits, the sites' budgets, the watchdog, the log level and the other live settings of
  /// `config`, to open connections too. Throws ConfigError if it is invalid or differs in a key that needs
  /// a restart, and has then changed nothing.
  void reload(const Config& config);
  [[nodiscard]] ListenerPorts ports() const noexcept;
  /// One of `[listeners]`, or one that Endpoint::listen() gave that name. Throws as endpoint().
  [[nodiscard]] Listener listener(std::string_view name) const;

  /// Reads published counters, so it answers while the game thread and the loops are stuck.
  [[nodiscard]] Snapshot snapshot() const;

  /// Starts writing a connection's packets to two trace files, on a thread of their own. It lists the
  /// folder, and waits for no write: Snapshot::recordings says how it goes on. The state is "refused", with
  /// the reason, if `recording.directory` is not set, the folder might pass `recording.max_total_size`, or
  /// the connection is not open or is being recorded already.
  [[nodiscard]] RecordingSnapshot start_recording(ConnectionId connection);
  /// False if it was not being recorded. A recording also ends at its size limit, or with its connection.
  bool stop_recording(ConnectionId connection);

  /// Stops accepting, closes the sites, sends what was flushed and closes the connections, with no further
  /// tick. On a game thread it first flushes that endpoint. It calls no handler: a later drain delivers the
  /// close events. It waits for offloaded jobs that have started, and returns within `deadline`, in real
  /// time. Later calls return the first one's report. Inside a send hook, a transport or a wake callback, it
  /// acts as on another thread. It waits for a secure handshake only if a loop can finish that without a
  /// drain.
  ShutdownReport shutdown(Duration deadline);

 private:
  friend detail::RuntimeState& detail::state_of(const Runtime& runtime) noexcept;
  std::unique_ptr<detail::RuntimeState> state_;
};

}  // namespace tickferry
