#include "tickferry/endpoint.hpp"

#include "game/endpoint_state.hpp"
#include "game/opening.hpp"
#include "game/session.hpp"

namespace tickferry {

const std::string& Endpoint::name() const noexcept { return state_.name; }

Connection Endpoint::open(std::unique_ptr<Transport> transport, ConnectionOptions options) {
  state_.require_game_thread("open");
  return detail::open_connection(state_, std::move(transport), std::move(options));
}

void Endpoint::on_open(std::function<void(const Connection&)> handler, const Owner* owner) {
  state_.require_game_thread_if_known("on_open");
  state_.in.set_handler(state_.in.open_handler, handler, owner);
}

void Endpoint::on_packet(std::function<void(const Connection&, Packet)> handler, const Owner* owner) {
  state_.require_game_thread_if_known("on_packet");
  state_.in.set_handler(state_.in.packet_handler, handler, owner);
  for (detail::Session* session : state_.sessions.all()) state_.in.schedule(*session);
}

void Endpoint::on_close(std::function<void(const Connection&, const CloseReason&)> handler,
                        const Owner* owner) {
  state_.require_game_thread_if_known("on_close");
  state_.in.set_handler(state_.in.close_handler, handler, owner);
}

void Endpoint::on_writable(std::function<void(const Connection&)> handler, const Owner* owner) {
  state_.require_game_thread_if_known("on_writable");
  state_.in.set_handler(state_.in.writable_handler, handler, owner);
}

void Endpoint::on_receipt(std::function<void(const Connection&, std::uint64_t, bool)> handler,
                          const Owner* owner) {
  state_.require_game_thread_if_known("on_receipt");
  state_.in.set_handler(state_.in.receipt_handler, handler, owner);
}

HookId Endpoint::add_send_hook(Hook hook, const Owner* owner) {
  state_.require_game_thread_if_known("add_send_hook");
  return state_.out.add_hook(std::nullopt, std::move(hook), owner);
}

HookId Endpoint::add_receive_hook(Hook hook, const Owner* owner) {
  state_.require_game_thread_if_known("add_receive_hook");
  return state_.in.hooks.add(std::nullopt, std::move(hook), owner);
}

HookId Endpoint::add_send_hook_for(const std::vector<PacketType>& types, Hook hook, const Owner* owner) {
  state_.require_game_thread_if_known("add_send_hook_for");
  return state_.out.add_hook(detail::type_set(types), std::move(hook), owner);
}

HookId Endpoint::add_receive_hook_for(const std::vector<PacketType>& types, Hook hook, const Owner* owner) {
  state_.require_game_thread_if_known("add_receive_hook_for");
  return state_.in.hooks.add(detail::type_set(types), std::move(hook), owner);
}

bool Endpoint::remove_hook(HookId id) {
  state_.require_game_thread_if_known("remove_hook");
  return state_.out.hooks.remove(id) || state_.in.hooks.remove(id);
}

std::size_t Endpoint::broadcast(std::span<const Connection> recipients, ByteView packet,
                                SendOptions options) {
  state_.require_game_thread("broadcast");
  return state_.out.broadcast(recipients, packet, options);
}

Group Endpoint::make_group() {
  state_.require_game_thread_if_known("make_group");
  return detail::GroupState::make(state_);
}

ScopedSpan Endpoint::begin_tick() {
  state_.require_game_thread("begin_tick");
  return {state_, state_.ticks().begin_tick(std::nullopt)};
}

ScopedSpan Endpoint::begin_tick(std::uint64_t number) {
  state_.require_game_thread("begin_tick");
  return {state_, state_.ticks().begin_tick(number)};
}

ScopedSpan Endpoint::span(std::string_view name) {
  state_.require_game_thread("span");
  return {state_, state_.ticks().begin_span(name)};
}

void detail::end_span(EndpointState& endpoint, std::uint64_t id) noexcept {
  TickMeter* const ticks = endpoint.meter.ticks();
  if (ticks != nullptr && endpoint.gate->on_game_thread()) ticks->end(id);
}

void Endpoint::flush() {
  state_.require_game_thread("flush");
  state_.flush();
}

void Endpoint::update() {
  state_.require_game_thread("update");
  if (has_polled()) state_.in.poll({});
}

void Endpoint::poll_before_drain(Duration decode_wait) {
  if (detail::SiteControl::bind_if_unbound(site_) && !site_.is_draining()) state_.in.poll(decode_wait);
}

}  // namespace tickferry
