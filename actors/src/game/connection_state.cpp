#include "game/connection_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "game/endpoint_state.hpp"

namespace tickferry::detail {
namespace {

constexpr std::size_t longest_connection_name = 64;

Login::Kind login_for(const CodecSetup& setup) noexcept {
  if (setup.key) return Login::Kind::secure;
  return setup.compression ? Login::Kind::ready : Login::Kind::by_host;
}

/// A pool is known by its first loop.
std::uint16_t first_loop_of(std::string_view pool, const std::vector<std::unique_ptr<Loop>>& loops) {
  const auto first =
      std::find_if(loops.begin(), loops.end(), [&](const auto& loop) { return loop->pool == pool; });
  return static_cast<std::uint16_t>(first - loops.begin());
}

}  // namespace

ConnectionState::ConnectionState(EndpointState& first, ConnectionId number,
                                 std::unique_ptr<Transport> transport, TransportTraits its_traits,
                                 const ConnectionOptions& options, CodecSetup setup)
    : home{&first},
      report_queue{first.report_queue.get()},
      lasting{first.runtime.lasting},
      id{number},
      opened{first.shared.now()},
      guarded_name{printable(options.name, longest_connection_name)},
      address{printable(transport->describe_address(), 128)},
      claims{transport->proven_claims()},
      traits{its_traits},
      side{options.side},
      owned_session{first.sessions.session_pool->make(*this, first, login_for(setup), *options.codec,
                                                      first_loop_of(options.pool, first.runtime.loops))},
      driver{context(setup.chain), std::move(transport), std::move(setup), first.codec_thread, *this, *this} {
}

std::string ConnectionState::name() const {
  const std::lock_guard lock{lasting->names_mutex};
  return guarded_name;
}

void ConnectionState::set_name(std::string_view name) {
  std::string shown = printable(name, longest_connection_name);
  const std::lock_guard lock{lasting->names_mutex};
  guarded_name.swap(shown);
}

void ConnectionState::log(LogLevel level, std::string_view rest) const {
  const std::string known = name();
  endpoint().runtime.log->write(
      level, fmt::format("connection {}{}{}", id, known.empty() ? "" : " (" + known + ")", rest));
}

std::shared_ptr<Inlet> ConnectionState::make_inlet() {
  return {&driver.intake, [owner = shared_from_this()](Intake* released) mutable {
            released->abandon();
            owner.reset();
          }};
}

void ConnectionState::on_excess_input(QueueDepth frame) {
  if (const auto alive = lasting->evictor.lock()) alive->note_excess_input(frame);
}

// The other channels are read first, so that a command that finishes meanwhile is not taken for channel 0's.
std::size_t ConnectionState::backlog(std::uint8_t channel) const noexcept {
  const ChannelLoad& load = driver.outlet.channel_load;
  if (channel != 0) return load.unfinished(channel) + driver.intake.backlog(channel);
  const QueueDepth others{0, load.unfinished_on_all()};
  return (unsent() - others).bytes + driver.intake.backlog(0);
}

// It errs towards yes. Only the game thread can tell channel 0's commands from those of the others.
bool ConnectionState::may_have_room(ChannelSet channels) const {
  const std::size_t low = endpoint().shared.limits.get()->low_watermark;
  const ChannelLoad& load = driver.outlet.channel_load;
  const std::size_t all = unsent().bytes;
  const std::size_t on_first = load.in_use() ? 0 : all;
  for (std::uint8_t channel = 0; channel < max_channels; ++channel) {
    if ((channels & set_of(channel)) == 0) continue;
    if ((channel == 0 ? on_first : load.unfinished(channel)) + driver.intake.backlog(channel) <= low)
      return true;
  }
  return false;
}

void ConnectionState::on_send_progress() {
  const ChannelSet watched = driver.outlet.watched.load();
  if (watched != 0 && may_have_room(watched) && driver.outlet.watched.exchange(0) != 0)
    report_queue.load()->push_ready_quietly(shared_from_this());
}

bool ConnectionState::leads_shutdown() const { return endpoint().leads_shutdown; }

CodecContext ConnectionState::context(const ChainOptions& chain) const {
  const WireFormat& format = wire_format(chain.format);
  const bool hidden = std::any_of(chain.peers.begin(), chain.peers.end(), [](const HostPeer& host) {
    return host.position == Position::below_cipher;
  });
  return {endpoint().shared,
          session.receiver,
          id,
          traits,
          side,
          format.typing,
          claims != nullptr,
          hidden ? nullptr : format.may_be_lost};
}

}  // namespace tickferry::detail
