#include "endpoints.hpp"

#include "sites.hpp"
#include "tickferry/detail/process_exit.hpp"

struct tickferry_event {
  tickferry::c::Lent kind;
  tickferry::PacketEvent* packet;
};

namespace tickferry::c {
namespace {

CodecOptions codec_for(CodecOptions codec, const tickferry_connection_options& given) {
  // open() makes a key's connection native only when it is given no codec, and here it always is.
  if (given.format != nullptr || given.identity != nullptr || given.server_key != nullptr) {
    const Format format =
        given.format != nullptr ? enum_named(Format::raw, given.format, "format") : Format::native;
    if (std::exchange(codec.format, format) != format) {
      codec.compression.reset();
      codec.cipher.reset();
      codec.id_byte = true;
    }
  }
  if (given.compression != nullptr)
    codec.compression = enum_named(Compression::lz4, given.compression, "compression");
  if (given.cipher != nullptr) codec.cipher = enum_named(Cipher::aes_gcm_salted, given.cipher, "cipher");
  if (given.piece_size != nullptr) codec.piece_size = *given.piece_size;
  return codec;
}

}  // namespace

void turn_away(const Connection& connection) { connection.close({"nobody holds its endpoint"}); }

EndpointBinding::EndpointBinding(Endpoint& bound, const CodecOptions& codec,
                                 std::atomic<tickferry_endpoint*>& claimed, ArrivalsAt arrivals_at)
    : endpoint{bound},
      codec_{codec},
      claimed_{claimed},
      arrivals_at_{std::move(arrivals_at)},
      arrivals_{arrivals_at_(bound.name().c_str())} {
  endpoint.site().bind();
  on_close(nullptr, {nullptr, nullptr});
  on_open(nullptr, {nullptr, nullptr});
  arrivals_.open(*this);
}

// The handles go first, so that no context that is freed can use one.
EndpointBinding::~EndpointBinding() {
  Arrivals::Waiting on_their_way = arrivals_.close();
  std::vector<Connection> open;
  open.reserve(on_their_way.size() + connections_.size());
  for (const auto& [number, expected] : on_their_way) open.push_back(expected.connection);
  for (const auto& [id, handle] : connections_) {
    open.push_back(connections.at(handle));
    connections.destroy(handle);
  }
  connections_.clear();
  for (const tickferry_group* group : groups_) groups.destroy(group);
  if (detach_at_end) detach(open);
  on_their_way.clear();
  claimed_ = nullptr;
}

void EndpointBinding::detach(const std::vector<Connection>& open) noexcept {
  endpoint.on_open({});
  endpoint.on_packet({});
  endpoint.on_close({});
  endpoint.on_writable({});
  endpoint.on_receipt({});
  for (const HookId hook : hooks_) endpoint.remove_hook(hook);
  guarded([&] {
    endpoint.on_open(turn_away);
    for (const Connection& connection : open) connection.close({"its endpoint was released"});
    endpoint.flush();
  });
}

EndpointBinding& EndpointBinding::on_game_thread() {
  if (!endpoint.site().on_game_thread())
    throw detail::WrongThread{"this is not the game thread of site " + endpoint.name() +
                              "; post a job to it"};
  return *this;
}

void EndpointBinding::require_idle() const {
  if (running_hooks_ != 0 || endpoint.site().is_draining())
    throw std::logic_error{"site " + endpoint.name() + " is inside a drain or a hook"};
  if (Arrivals::bringing()) throw std::logic_error{"this thread is inside a move"};
}

tickferry_connection* EndpointBinding::open(std::unique_ptr<Transport> transport,
                                            const tickferry_connection_options& given) {
  ConnectionOptions options{.name = std::string{text_or_empty(given.name)},
                            .pool = std::string{text_or_empty(given.pool)},
                            .side = given.is_client != 0 ? Side::client : Side::server,
                            .codec = codec_for(codec_, given)};
  if (given.identity != nullptr) options.identity = identities.at(given.identity);
  if (given.server_key != nullptr) options.server_key = key_from(*given.server_key);
  return adopt(endpoint.open(std::move(transport), std::move(options)));
}

tickferry_connection* EndpointBinding::adopt(const Connection& connection) {
  try {
    tickferry_connection*& handle = connections_[connection.id()];
    handle = connections.make(connection);
    connections.aside(handle) = this;
    return handle;
  } catch (...) {
    connections_.erase(connection.id());
    connection.abort("there was no handle for it");
    throw;
  }
}

bool EndpointBinding::move(tickferry_connection* handle, const char* site, tickferry_arrival_handler handler,
                           Context context) {
  const Connection connection = connections.at(handle);
  if (!arrivals_at_(site).bring({connection, handler, std::move(context)})) return false;
  // A host that drains as soon as it is woken may have it back here already, under a new handle.
  if (handle_of(connection) == handle) connections_.erase(connection.id());
  connections.destroy(handle);
  return true;
}

tickferry_connection* EndpointBinding::handle_of(const Connection& connection) const {
  const auto found = connections_.find(connection.id());
  return found != connections_.end() ? found->second : nullptr;
}

tickferry_group* EndpointBinding::make_group() {
  return *groups_.insert(groups.make(HeldGroup{endpoint.make_group(), this})).first;
}

void EndpointBinding::destroy_group(tickferry_group* group) {
  groups_.erase(group);
  groups.destroy(group);
}

void EndpointBinding::on_open(tickferry_arrival_handler handler, Context context) {
  endpoint.on_open(
      [this, handler, shared = handler != nullptr ? context.share() : nullptr](const Connection& opened) {
        tickferry_connection* const handle = adopt(opened);
        if (handler != nullptr) checked(handler(shared->get(), handle));
      });
}

void EndpointBinding::on_packet(tickferry_packet_handler handler, Context context) {
  if (handler == nullptr) return endpoint.on_packet({});
  endpoint.on_packet([this, handler, shared = context.share()](const Connection& from, Packet packet) {
    tickferry_connection* const handle = handle_of(from);
    if (handle == nullptr) return;
    last_packet = packet;
    last_sender = handle;
    checked(handler(shared->get(), handle, packet.bytes().data(), packet.bytes().size()));
  });
}

// Without a handler too, since a connection's handle ends with it.
void EndpointBinding::on_close(tickferry_close_handler handler, Context context) {
  const auto shared = handler != nullptr ? context.share() : nullptr;
  endpoint.on_close([this, handler, shared](const Connection& connection, const CloseReason& reason) {
    tickferry_connection* const handle = handle_of(connection);
    if (handle == nullptr) return;
    if (handler != nullptr)
      handler(shared->get(), handle, std::string{to_string(reason.cause)}.c_str(), reason.detail.c_str());
    connections_.erase(connection.id());
    connections.destroy(handle);
  });
}

void EndpointBinding::on_writable(tickferry_writable_handler handler, Context context) {
  if (handler == nullptr) return endpoint.on_writable({});
  endpoint.on_writable([this, handler, shared = context.share()](const Connection& connection) {
    if (tickferry_connection* const handle = handle_of(connection)) handler(shared->get(), handle);
  });
}

void EndpointBinding::on_receipt(tickferry_receipt_handler handler, Context context) {
  if (handler == nullptr) return endpoint.on_receipt({});
  endpoint.on_receipt(
      [this, handler, shared = context.share()](const Connection& to, std::uint64_t tag, bool arrived) {
        if (tickferry_connection* const handle = handle_of(to))
          handler(shared->get(), handle, tag, arrived ? 1 : 0);
      });
}

HookId EndpointBinding::add_hook(Direction direction, tickferry_hook hook, Context context,
                                 const tickferry_hook_options& given) {
  if (direction == Direction::both) throw std::invalid_argument{"a hook is either outbound or inbound"};
  const Owner* owner = owner_on(endpoint.site(), given.owner);
  Hook call = [this, hook, shared = context.share()](const Connection& connection, PacketEvent& event) {
    tickferry_connection* const handle = handle_of(connection);
    if (handle == nullptr) return;
    const ByteView packet = event.bytes();
    tickferry_event lent{Lent::event, &event};
    ++running_hooks_;
    const tickferry_result result = hook(shared->get(), handle, packet.data(), packet.size(), &lent);
    --running_hooks_;
    checked(result);
  };
  const bool outbound = direction == Direction::outbound;
  HookId id{};
  if (given.types == nullptr && given.type_count == 0) {
    id = outbound ? endpoint.add_send_hook(std::move(call), owner)
                  : endpoint.add_receive_hook(std::move(call), owner);
  } else {
    const std::vector<PacketType> types(required(given.types, "types"), given.types + given.type_count);
    id = outbound ? endpoint.add_send_hook_for(types, std::move(call), owner)
                  : endpoint.add_receive_hook_for(types, std::move(call), owner);
  }
  hooks_.insert(id);
  return id;
}

bool EndpointBinding::remove_hook(HookId id) { return hooks_.erase(id) != 0 && endpoint.remove_hook(id); }

}  // namespace tickferry::c

using namespace tickferry;
using namespace tickferry::c;

tickferry_result tickferry_endpoint_release(tickferry_endpoint* endpoint) {
  return guarded([&] {
    if (detail::other_threads_are_gone()) return;
    EndpointBinding& binding = endpoints.at(endpoint).on_game_thread();
    binding.require_idle();
    binding.detach_at_end = true;
    endpoints.destroy(endpoint);
  });
}

tickferry_result tickferry_endpoint_open(tickferry_endpoint* endpoint, tickferry_transport* transport,
                                         const tickferry_connection_options* options,
                                         tickferry_connection** connection) {
  if (connection != nullptr) *connection = nullptr;
  return guarded([&] {
    std::unique_ptr<Transport> taken = std::move(transports.at(transport));
    transports.destroy(transport);
    tickferry_connection*& made = cleared(connection, "connection");
    made = endpoints.at(endpoint).on_game_thread().open(std::move(taken), read_struct(options));
  });
}

tickferry_result tickferry_endpoint_drain(tickferry_endpoint* endpoint, int64_t budget,
                                          tickferry_drain_result* result) {
  return guarded([&] {
    const Output output{result};
    Endpoint& found = endpoints.at(endpoint).endpoint;
    report_drain(budget == TICKFERRY_DEFAULT_BUDGET ? found.drain() : found.drain(Duration{budget}), output);
  });
}

tickferry_result tickferry_endpoint_flush(tickferry_endpoint* endpoint) {
  return guarded([&] { endpoints.at(endpoint).endpoint.flush(); });
}

tickferry_result tickferry_endpoint_on_open(tickferry_endpoint* endpoint, tickferry_arrival_handler handler,
                                            void* context, tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] { endpoints.at(endpoint).on_game_thread().on_open(handler, std::move(held)); });
}

tickferry_result tickferry_endpoint_on_packet(tickferry_endpoint* endpoint, tickferry_packet_handler handler,
                                              void* context, tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] { endpoints.at(endpoint).on_game_thread().on_packet(handler, std::move(held)); });
}

tickferry_result tickferry_endpoint_on_close(tickferry_endpoint* endpoint, tickferry_close_handler handler,
                                             void* context, tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] { endpoints.at(endpoint).on_game_thread().on_close(handler, std::move(held)); });
}

tickferry_result tickferry_endpoint_on_writable(tickferry_endpoint* endpoint,
                                                tickferry_writable_handler handler, void* context,
                                                tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] { endpoints.at(endpoint).on_game_thread().on_writable(handler, std::move(held)); });
}

tickferry_result tickferry_endpoint_on_receipt(tickferry_endpoint* endpoint,
                                               tickferry_receipt_handler handler, void* context,
                                               tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] { endpoints.at(endpoint).on_game_thread().on_receipt(handler, std::move(held)); });
}

tickferry_result tickferry_endpoint_add_hook(tickferry_endpoint* endpoint, int32_t direction,
                                             tickferry_hook hook, void* context, tickferry_free free_context,
                                             const tickferry_hook_options* options, uint64_t* id) {
  Context held{context, free_context};
  return guarded([&] {
    const HookId added = endpoints.at(endpoint).on_game_thread().add_hook(
        enum_up_to(Direction::inbound, direction, "direction"), required(hook, "hook"), std::move(held),
        read_struct(options));
    if (id != nullptr) *id = static_cast<std::uint64_t>(added);
  });
}

tickferry_result tickferry_endpoint_remove_hook(tickferry_endpoint* endpoint, uint64_t id) {
  return guarded([&] { return endpoints.at(endpoint).on_game_thread().remove_hook(HookId{id}); });
}

tickferry_result tickferry_event_replace(tickferry_event* event, const void* packet, size_t size) {
  return guarded([&] {
    const ByteView bytes = bytes_at(packet, size);
    lent_as(Lent::event, event, "event").packet->replace({bytes.begin(), bytes.end()});
  });
}

tickferry_result tickferry_event_cancel(tickferry_event* event) {
  return guarded([&] { lent_as(Lent::event, event, "event").packet->cancel(); });
}
