// Connections and groups.
#include "endpoints.hpp"
#include "tickferry/clock.hpp"

namespace tickferry::c {
namespace {

static_assert(static_cast<int>(SendResult::closed) == TICKFERRY_SEND_CLOSED &&
              static_cast<int>(Direction::inbound) == TICKFERRY_INBOUND &&
              static_cast<int>(Cause::bad_token) == TICKFERRY_CAUSE_BAD_TOKEN);

/// A copy, since a call may wake a host that drains at once, which may free the handle. A send needs none: a
/// drain inside it delivers no event.
Connection connection_at(const tickferry_connection* handle) { return connections.at(handle); }

[[noreturn, gnu::noinline]] void refuse_channel(std::size_t channel) {
  throw std::invalid_argument{"channel " + std::to_string(channel) + " is not below limits.channels"};
}

std::uint8_t channel_of(std::size_t number) {
  if (number > UINT8_MAX) [[unlikely]]
    refuse_channel(number);
  return static_cast<std::uint8_t>(number);
}

SendOptions send_options(const tickferry_send_options* options) {
  const tickferry_send_options given = read_struct(options);
  return {.reliability = enum_up_to(Reliability::unreliable, given.reliability, "reliability"),
          .compressible = given.incompressible == 0,
          .channel = channel_of(given.channel)};
}

Direction direction_of(std::int32_t number) { return enum_up_to(Direction::inbound, number, "direction"); }

/// It counts no reference, which would be a cache miss for each recipient. As for a send, none is needed.
Connection borrowed(const Connection& held) noexcept {
  return {std::shared_ptr<detail::OpenBatch>{std::shared_ptr<void>{}, held.batch()}, held.id()};
}

tickferry_result receive_from(const tickferry_connection* connection, const std::uint8_t*& data,
                              std::size_t& size) {
  const Received received = connection_at(connection).receive();
  if (received.status == ReceiveStatus::no_data) return TICKFERRY_RECEIVE_NO_DATA;
  if (received.status != ReceiveStatus::has_data) return TICKFERRY_RECEIVE_ENDED;
  data = received.packet.bytes().data();
  size = received.packet.bytes().size();
  // A receive hook may have freed the handle.
  if (connections.find(connection) != nullptr) {
    EndpointBinding& binding = *connections.aside(connection).binding;
    binding.last_packet = received.packet;
    binding.last_sender = connection;
  }
  return TICKFERRY_RECEIVE_PACKET;
}

// These four stand apart, so that the send of a short packet makes no call and needs no stack frame.

[[gnu::noinline]] tickferry_result copy_long(detail::OpenBatch& batch, ByteView packet) noexcept {
  batch.append_bytes(packet, true);
  return TICKFERRY_SEND_QUEUED;
}

[[gnu::noinline]] tickferry_result send_guarded(const Connection& connection, ByteView packet) noexcept {
  return guarded([&] { return connection.send(packet); });
}

[[gnu::noinline]] tickferry_result send_gated(detail::OpenBatch& batch, ByteView packet) noexcept {
  return guarded([&] { return detail::send_fitting(batch.gate(), batch, packet, true); });
}

[[gnu::noinline]] tickferry_result send_checked(const tickferry_connection* connection, const void* packet,
                                                std::size_t size,
                                                const tickferry_send_options* options) noexcept {
  return guarded(
      [&] { return connections.at(connection).send(bytes_at(packet, size), send_options(options)); });
}

}  // namespace
}  // namespace tickferry::c

using namespace tickferry;
using namespace tickferry::c;

tickferry_result tickferry_connection_send(tickferry_connection* connection, const void* packet, size_t size,
                                           const tickferry_send_options* options) {
  if (packet == nullptr || options != nullptr) [[unlikely]]
    return send_checked(connection, packet, size, options);
  const Connection* held = connections.find(connection);
  if (held == nullptr) [[unlikely]]
    return send_checked(connection, packet, size, nullptr);
  const ByteView bytes{static_cast<const std::uint8_t*>(packet), size};
  detail::OpenBatch& batch = *held->batch();
  if (!batch.takes(bytes, {})) [[unlikely]]
    return send_guarded(*held, bytes);
  if (batch.gated) [[unlikely]]
    return c::send_gated(batch, bytes);
  if (!detail::is_short(bytes)) [[unlikely]]
    return copy_long(batch, bytes);
  batch.append_bytes(bytes, true);
  return TICKFERRY_SEND_QUEUED;
}

tickferry_result tickferry_connection_send_tracked(tickferry_connection* connection, uint64_t tag,
                                                   const void* packet, size_t size,
                                                   const tickferry_send_options* options) {
  return guarded([&] {
    const SendOptions chosen =
        options != nullptr ? send_options(options) : SendOptions{.reliability = Reliability::unreliable};
    return connections.at(connection).send_tracked(tag, bytes_at(packet, size), chosen);
  });
}

tickferry_result tickferry_endpoint_broadcast(tickferry_endpoint* endpoint,
                                              tickferry_connection* const* recipients, size_t count,
                                              const void* packet, size_t size,
                                              const tickferry_send_options* options) {
  return guarded([&] {
    EndpointBinding& binding = endpoints.at(endpoint).on_game_thread();
    if (count != 0) required(recipients, "recipients");
    std::vector<Connection> found = std::exchange(binding.recipients, {});  // a hook may broadcast too
    for (const tickferry_connection* handle : std::span{recipients, count}) {
      if (const Connection* held = connections.unless_freed(handle)) found.push_back(borrowed(*held));
    }
    const std::size_t queued =
        binding.endpoint.broadcast(found, bytes_at(packet, size), send_options(options));
    found.clear();
    if (EndpointBinding* const alive = endpoints.find(endpoint)) alive->recipients = std::move(found);
    return queued;
  });
}

tickferry_result tickferry_connection_backlog(tickferry_connection* connection, size_t channel,
                                              size_t* bytes) {
  return guarded(bytes, "bytes", [&] { return connections.at(connection).backlog(channel_of(channel)); });
}

tickferry_result tickferry_connection_set_priority(tickferry_connection* connection, size_t channel,
                                                   int32_t priority) {
  return guarded([&] { connection_at(connection).set_priority(channel_of(channel), priority); });
}

tickferry_result tickferry_connection_flush(tickferry_connection* connection, void (*done)(void*, int32_t),
                                            void* context, tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] {
    if (done == nullptr) return connection_at(connection).flush();
    return connection_at(connection).flush([done, shared = held.share()](bool sent) {
      done(shared->get(), sent ? 1 : 0);
    });
  });
}

tickferry_result tickferry_connection_receive(tickferry_connection* connection, const uint8_t** packet,
                                              size_t* size) {
  return guarded([&] {
    const std::uint8_t*& data = cleared(packet, "packet");
    std::size_t& count = cleared(size, "size");
    return receive_from(connection, data, count) == TICKFERRY_RECEIVE_PACKET;
  });
}

tickferry_result tickferry_connection_try_receive(tickferry_connection* connection, const uint8_t** packet,
                                                  size_t* size) {
  return guarded([&]() -> tickferry_result {
    const std::uint8_t*& data = cleared(packet, "packet");
    std::size_t& count = cleared(size, "size");
    if (connections.unless_freed(connection) == nullptr) return TICKFERRY_RECEIVE_ENDED;
    return receive_from(connection, data, count);
  });
}

int64_t tickferry_now() { return detail::read_clock(nullptr).time_since_epoch().count(); }

tickferry_result tickferry_connection_get_packet_info(tickferry_connection* connection,
                                                      tickferry_packet_info* info) {
  return guarded([&] {
    const Output output{required(info, "info")};
    const EndpointBinding& binding = connections.aside(connection).binding->on_game_thread();
    if (binding.last_sender != connection)
      throw std::logic_error{"the last packet was not this connection's"};
    const Packet& last = binding.last_packet;
    output.write({0, last.type(), last.channel(), last.arrival().time_since_epoch().count()});
  });
}

tickferry_result tickferry_connection_enable_compression(tickferry_connection* connection, int32_t direction,
                                                         const tickferry_compression_options* options) {
  return guarded([&] {
    if (options == nullptr) return connection_at(connection).enable_compression(direction_of(direction));
    const tickferry_compression_options given = read_struct(options);
    CompressionChange chosen;
    if (given.algorithm != nullptr)
      chosen.algorithm = enum_named(Compression::lz4, given.algorithm, "algorithm");
    set_if_given(chosen.threshold, given.threshold);
    set_if_given(chosen.level, given.level);
    if (given.no_id_byte != 0) chosen.id_byte = false;
    connection_at(connection).enable_compression(chosen, direction_of(direction));
  });
}

tickferry_result tickferry_connection_enable_encryption(tickferry_connection* connection, int32_t direction,
                                                        const uint8_t* key) {
  return guarded([&] {
    Key copy{};
    std::copy_n(required(key, "key"), copy.size(), copy.begin());
    connection_at(connection).enable_encryption(copy, direction_of(direction));
  });
}

tickferry_result tickferry_connection_hold_input(tickferry_connection* connection, int32_t held) {
  return guarded(
      [&] { held != 0 ? connection_at(connection).hold_input() : connection_at(connection).resume_input(); });
}

tickferry_result tickferry_connection_activate(tickferry_connection* connection) {
  return guarded([&] { connection_at(connection).activate(); });
}

tickferry_result tickferry_connection_set_name(tickferry_connection* connection, const char* name) {
  return guarded([&] { connection_at(connection).set_name(required(name, "name")); });
}

tickferry_result tickferry_connection_set_rate_limits(tickferry_connection* connection,
                                                      const tickferry_rate_limits* limits) {
  return guarded([&] {
    const tickferry_rate_limits given = read_struct(limits);
    RateLimits chosen;
    if (given.packet_rate != nullptr) chosen.packet_rate = *given.packet_rate;
    if (given.byte_rate != nullptr) chosen.byte_rate = *given.byte_rate;
    connection_at(connection).set_rate_limits(chosen);
  });
}

tickferry_result tickferry_connection_move(tickferry_connection* connection, const char* site,
                                           tickferry_arrival_handler arrived, void* context,
                                           tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] {
    return connections.aside(connection)
        .binding->on_game_thread()
        .move(connection, site, arrived, std::move(held));
  });
}

tickferry_result tickferry_connection_close(tickferry_connection* connection, const char* detail,
                                            int64_t linger) {
  return tickferry_connection_close_with_code(connection, 0, detail, linger);
}

tickferry_result tickferry_connection_close_with_code(tickferry_connection* connection, uint32_t code,
                                                      const char* detail, int64_t linger) {
  return guarded([&] {
    connection_at(connection).close({std::string{text_or_empty(detail)}, Duration{linger}, code});
  });
}

tickferry_result tickferry_connection_close_with(tickferry_connection* connection,
                                                 const tickferry_close_options* options) {
  return guarded([&] {
    const tickferry_close_options given = read_struct(options);
    connection_at(connection)
        .close({.detail = std::string{text_or_empty(given.detail)},
                .linger = Duration{given.linger},
                .code = given.code,
                .discard_backlog = given.discard_backlog != 0});
  });
}

tickferry_result tickferry_connection_redirect(tickferry_connection* connection, const char* url,
                                               const char* token) {
  return guarded(
      [&] { return connection_at(connection).redirect(required(url, "url"), text_or_empty(token)); });
}

tickferry_result tickferry_connection_abort(tickferry_connection* connection, const char* detail) {
  return guarded([&] { connection_at(connection).abort(std::string{text_or_empty(detail)}); });
}

tickferry_result tickferry_connection_is_open(tickferry_connection* connection) {
  return guarded([&] { return connection_at(connection).is_open(); });
}

tickferry_result tickferry_connection_id(tickferry_connection* connection, uint64_t* id) {
  return guarded(id, "id", [&] { return connection_at(connection).id(); });
}

tickferry_result tickferry_connection_get_info(tickferry_connection* connection,
                                               tickferry_connection_info* info) {
  return guarded([&] {
    const Output output{required(info, "info")};
    const Connection found = connection_at(connection);
    const std::optional<CloseReason> reason = found.close_reason();
    const ConnectionInfo known = found.info();
    const std::string& lasting_address = detail::address_of(found);
    output.write({0, lasting_address.c_str(), known.rtt.count(), known.loss, known.stale_packets,
                  reason ? reason->code : 0, 0, known.send_rate, known.sent_bytes,
                  known.since_heard.count()});
  });
}

tickferry_result tickferry_connection_get_claims(tickferry_connection* connection, tickferry_claims* claims) {
  return guarded([&] {
    const Output output{required(claims, "claims")};
    const Claims& known = connections.at(connection).claims();
    output.write({0, known.subject.c_str(), known.subject.size(), known.id.c_str(), known.expires,
                  known.json.c_str()});
    return !known.json.empty();
  });
}

tickferry_result tickferry_connection_get_close_reason(tickferry_connection* connection,
                                                       tickferry_close_reason* reason) {
  return guarded([&] {
    const Output output{required(reason, "reason")};
    std::string& lasting_detail = attachment_of(connection).close_detail;
    const std::optional<CloseReason> ended = connection_at(connection).close_reason();
    if (!ended) return output.write({0, "", 0, 0}), false;
    if (lasting_detail.empty()) lasting_detail = ended->detail;
    output.write({0, lasting_detail.c_str(), static_cast<std::int32_t>(ended->cause), ended->code});
    return true;
  });
}

// Each name is a literal, and so ends with a zero.
const char* tickferry_cause_name(int32_t cause) {
  return cause >= 0 && cause <= UINT8_MAX ? to_string(static_cast<Cause>(cause)).data() : "unknown";
}

tickferry_result tickferry_connection_set_user_data(tickferry_connection* connection, void* data,
                                                    tickferry_free free_data) {
  const tickferry_result result = guarded([&] {
    connections.aside(connection).binding->on_game_thread().set_user_data(connection, data, free_data);
  });
  if (result < 0 && free_data != nullptr) free_data(data);
  return result;
}

tickferry_result tickferry_connection_get_user_data(tickferry_connection* connection, void** data) {
  return guarded(data, "data", [&] { return attachment_of(connection).user_data; });
}

tickferry_result tickferry_group_create(tickferry_endpoint* endpoint, tickferry_group** group) {
  return guarded(group, "group", [&] { return endpoints.at(endpoint).on_game_thread().make_group(); });
}

tickferry_result tickferry_group_destroy(tickferry_group* group) {
  return guarded([&] { groups.at(group).binding->on_game_thread().destroy_group(group); });
}

tickferry_result tickferry_group_add(tickferry_group* group, tickferry_connection* connection) {
  return guarded([&] { return groups.at(group).group.add(connection_at(connection)); });
}

tickferry_result tickferry_group_remove(tickferry_group* group, tickferry_connection* connection) {
  return guarded([&] { return groups.at(group).group.remove(connection_at(connection)); });
}

tickferry_result tickferry_group_size(tickferry_group* group) {
  return guarded([&] { return groups.at(group).group.size(); });
}

tickferry_result tickferry_group_members(tickferry_group* group, tickferry_connection** members,
                                         size_t capacity) {
  return guarded([&] {
    const HeldGroup& held = groups.at(group);
    if (capacity != 0) required(members, "members");
    const std::vector<Connection> all = held.group.members();
    for (std::size_t index = 0; index < std::min(capacity, all.size()); ++index)
      members[index] = held.binding->handle_of(all[index]);
    return all.size();
  });
}

tickferry_result tickferry_group_send_except(tickferry_group* group, tickferry_connection* skipped,
                                             const void* packet, size_t size,
                                             const tickferry_send_options* options) {
  return guarded([&] {
    const Group kept = groups.at(group).group;
    const Connection* const held = skipped != nullptr ? connections.unless_freed(skipped) : nullptr;
    return kept.send_except(held != nullptr ? borrowed(*held) : Connection{}, bytes_at(packet, size),
                            send_options(options));
  });
}

tickferry_result tickferry_group_send(tickferry_group* group, const void* packet, size_t size,
                                      const tickferry_send_options* options) {
  return guarded([&] {
    const Group kept = groups.at(group).group;  // a hook may destroy the handle
    return kept.send(bytes_at(packet, size), options != nullptr ? send_options(options) : SendOptions{});
  });
}
