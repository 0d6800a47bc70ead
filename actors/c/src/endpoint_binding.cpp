#include <iterator>

#include "endpoints.hpp"
#include "game/last_sends.hpp"
#include "sites.hpp"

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

/// No drain may follow, and the loops cannot serve them all.
void serve_last_sends(const std::vector<Connection>& open) {
  std::vector<Connection> served;
  std::copy_if(open.begin(), open.end(), std::back_inserter(served), detail::needs_game_thread);
  detail::finish_sending(served, {}, last_sends_patience);
}

/// For the two handlers whose work on the handles must go on once the host's part of them is revoked.
class OwnedContext {
 public:
  OwnedContext(Context context, const Owner* owner)
      : closure_{owner, new Context{std::move(context)},
                 [](void* held) { delete static_cast<Context*>(held); }} {}

  /// Does nothing if it was revoked.
  template <class Use>
  void lend(Use use) const {
    closure_.lend<Context>([&](const Context& held) { use(held.get()); });
  }

 private:
  detail::OwnedClosure closure_;
};

/// Attached to a connection, for one that only its runtime's end will let go of, after its last callbacks.
class FreesUserData {
 public:
  explicit FreesUserData(std::shared_ptr<Attachment> attachment) noexcept
      : attachment_{std::move(attachment)} {}
  FreesUserData(const FreesUserData&) = delete;
  FreesUserData& operator=(const FreesUserData&) = delete;
  ~FreesUserData() { attachment_->set_user_data(nullptr, nullptr); }

 private:
  std::shared_ptr<Attachment> attachment_;
};

}  // namespace

Attachment& attachment_of(const tickferry_connection* connection) {
  const ConnectionHome& home = connections.aside(connection);
  home.binding->on_game_thread();
  if (home.attachment == nullptr) throw std::logic_error{"this connection is being moved"};
  return *home.attachment;
}

void turn_away(const Connection& connection) { connection.close({"nobody holds its endpoint"}); }

EndpointBinding::EndpointBinding(Endpoint& bound, const CodecOptions& codec,
                                 std::atomic<tickferry_endpoint*>& claimed, ArrivalsAt arrivals_at)
    : endpoint{bound},
      codec_{codec},
      claimed_{claimed},
      arrivals_at_{std::move(arrivals_at)},
      arrivals_{arrivals_at_(bound.name().c_str())} {
  endpoint.site().bind();
  on_close(nullptr, {nullptr, nullptr}, nullptr);
  on_open(nullptr, {nullptr, nullptr}, nullptr);
  arrivals_.open(*this);
}

// The handles go first, so that no context that is freed can use one.
EndpointBinding::~EndpointBinding() {
  Arrivals::Waiting on_their_way = arrivals_.close();
  std::vector<Connection> open;
  std::vector<std::shared_ptr<Attachment>> attachments;
  for (const auto& [number, expected] : on_their_way) {
    open.push_back(expected.connection);
    attachments.push_back(expected.attachment);
  }
  for (const auto& [id, held] : std::exchange(connections_, {})) {
    open.push_back(connections.at(held.handle));
    attachments.push_back(held.attachment);
    handles_.set(id, nullptr);
    connections.destroy(held.handle);
  }
  for (const tickferry_group* group : groups_) groups.destroy(group);
  login.reset();
  if (detach_at_end) detach(open);
  if (endpoint.site().on_game_thread()) guarded([&] { serve_last_sends(open); });
  for (const auto& attachment : attachments) {
    attachment->held = false;
    if (detach_at_end) attachment->set_user_data(nullptr, nullptr);
  }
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
  if (detail::is_mid_packet(endpoint) || endpoint.site().is_draining())
    throw std::logic_error{"site " + endpoint.name() + " is inside a drain or a hook, or a transport"};
  if (Arrivals::bringing()) throw std::logic_error{"this thread is inside a move"};
}

tickferry_connection* EndpointBinding::open(HeldTransport taken, const tickferry_connection_options& given) {
  ConnectionOptions options{.name = std::string{text_or_empty(given.name)},
                            .pool = std::string{text_or_empty(given.pool)},
                            .side = given.is_client != 0 ? Side::client : Side::server,
                            .codec = codec_for(codec_, given)};
  if (given.identity != nullptr) options.identity = identities.at(given.identity);
  if (given.server_key != nullptr) options.server_key = key_from(*given.server_key);
  const auto attachment = std::make_shared<Attachment>();
  const Connection opened = endpoint.open(std::move(taken.transport), std::move(options));
  tickferry_connection* const handle = adopt(opened, attachment);
  if (taken.enet_users) taken.enet_users->add(opened, attachment);
  return handle;
}

tickferry_connection* EndpointBinding::adopt(const Connection& connection,
                                             std::shared_ptr<Attachment> attachment) {
  try {
    handles_.reserve(connections_.size() + 1);
    handles_.set(connection.id(), nullptr);  // one that has come back gets a new handle
    Held& held = connections_[connection.id()];
    held.attachment = attachment ? std::move(attachment) : std::make_shared<Attachment>();
    held.handle = connections.make(connection);
    connections.aside(held.handle) = {this, held.attachment.get()};
    return held.handle;
  } catch (...) {
    forget(connection.id());
    connection.abort("there was no handle for it");
    throw;
  }
}

EndpointBinding::Connections::node_type EndpointBinding::forget(ConnectionId id) noexcept {
  handles_.set(id, nullptr);
  return connections_.extract(id);
}

void EndpointBinding::let_go(const Connection& connection) {
  const auto gone = forget(connection.id());
  connections.destroy(gone.mapped().handle);
  gone.mapped().attachment->held = false;
  gone.mapped().attachment->set_user_data(nullptr, nullptr);
}

void EndpointBinding::set_user_data(tickferry_connection* handle, void* data, tickferry_free free) {
  attachment_of(handle);
  const Connection connection = connections.at(handle);
  const std::shared_ptr<Attachment> attachment = connections_.at(connection.id()).attachment;
  if (connection.get<FreesUserData>() == nullptr) connection.emplace<FreesUserData>(attachment);
  attachment->set_user_data(data, free);
}

bool EndpointBinding::finish_sending(Duration patience) {
  if (detail::is_mid_packet(endpoint) || Arrivals::bringing())
    throw std::logic_error{"site " + endpoint.name() + " is inside a hook, a transport or a move"};
  std::vector<Connection> open;
  open.reserve(connections_.size());
  for (const auto& [id, held] : connections_) open.push_back(connections.at(held.handle));
  endpoint.flush();
  return detail::finish_sending(open, {}, patience);
}

bool EndpointBinding::move(tickferry_connection* handle, const char* site, tickferry_arrival_handler handler,
                           Context context) {
  attachment_of(handle);
  const Connection connection = connections.at(handle);
  const std::shared_ptr<Attachment> attachment = connections_.at(connection.id()).attachment;
  const auto give_back = [&](EndpointBinding* /*self*/) {
    if (connections.find(handle) != nullptr) connections.aside(handle).attachment = attachment.get();
  };
  connections.aside(handle).attachment = nullptr;
  const std::unique_ptr<EndpointBinding, decltype(give_back)> unless_moved{this, give_back};
  if (!arrivals_at_(site).bring({connection, attachment, handler, std::move(context)})) return false;
  // A host that drains as soon as it is woken may have it back here already, under a new handle.
  if (handle_of(connection) == handle) forget(connection.id());
  connections.destroy(handle);
  return true;
}

tickferry_connection* EndpointBinding::look_up(ConnectionId id) const {
  const auto found = connections_.find(id);
  if (found == connections_.end()) return nullptr;
  handles_.set(id, found->second.handle);
  return found->second.handle;
}

tickferry_group* EndpointBinding::make_group() {
  return *groups_.insert(groups.make(HeldGroup{endpoint.make_group(), this})).first;
}

void EndpointBinding::destroy_group(tickferry_group* group) {
  groups_.erase(group);
  groups.destroy(group);
}

void EndpointBinding::on_open(tickferry_arrival_handler handler, Context context,
                              const tickferry_owner* owner) {
  const Owner* const revoker = owner_on(endpoint.site(), owner);
  const auto owned =
      handler != nullptr ? std::make_shared<OwnedContext>(std::move(context), revoker) : nullptr;
  endpoint.on_open([this, handler, owned](const Connection& opened) {
    tickferry_connection* const handle = adopt(opened);
    if (owned) owned->lend([&](void* given) { checked(handler(given, handle)); });
  });
}

void EndpointBinding::on_packet(tickferry_packet_handler handler, Context context,
                                const tickferry_owner* owner) {
  const Owner* const revoker = owner_on(endpoint.site(), owner);
  if (handler == nullptr) return endpoint.on_packet({});
  auto call = [this, handler, shared = context.share()](const Connection& from, Packet packet) {
    tickferry_connection* const handle = handle_of(from);
    if (handle == nullptr) return;
    last_packet = packet;
    last_sender = handle;
    checked(handler(shared->get(), handle, packet.bytes().data(), packet.bytes().size()));
  };
  endpoint.on_packet(std::move(call), revoker);
}

// Without a handler too, since a connection's handle ends with it.
void EndpointBinding::on_close(tickferry_close_handler handler, Context context,
                               const tickferry_owner* owner) {
  const Owner* const revoker = owner_on(endpoint.site(), owner);
  const auto owned =
      handler != nullptr ? std::make_shared<OwnedContext>(std::move(context), revoker) : nullptr;
  endpoint.on_close([this, handler, owned](const Connection& connection, const CloseReason& reason) {
    tickferry_connection* const handle = handle_of(connection);
    if (handle == nullptr) return;
    const char* const cause = tickferry_cause_name(static_cast<std::int32_t>(reason.cause));
    if (owned) owned->lend([&](void* given) { handler(given, handle, cause, reason.detail.c_str()); });
    let_go(connection);
  });
}

void EndpointBinding::on_writable(tickferry_writable_handler handler, Context context,
                                  const tickferry_owner* owner) {
  const Owner* const revoker = owner_on(endpoint.site(), owner);
  if (handler == nullptr) return endpoint.on_writable({});
  auto call = [this, handler, shared = context.share()](const Connection& connection) {
    if (tickferry_connection* const handle = handle_of(connection)) handler(shared->get(), handle);
  };
  endpoint.on_writable(std::move(call), revoker);
}

void EndpointBinding::on_receipt(tickferry_receipt_handler handler, Context context,
                                 const tickferry_owner* owner) {
  const Owner* const revoker = owner_on(endpoint.site(), owner);
  if (handler == nullptr) return endpoint.on_receipt({});
  auto call = [this, handler, shared = context.share()](const Connection& to, std::uint64_t tag,
                                                        bool arrived) {
    if (tickferry_connection* const handle = handle_of(to))
      handler(shared->get(), handle, tag, arrived ? 1 : 0);
  };
  endpoint.on_receipt(std::move(call), revoker);
}

HookId EndpointBinding::add_hook(Direction direction, tickferry_hook hook, Context context,
                                 const tickferry_hook_options& given) {
  if (direction == Direction::both) throw std::invalid_argument{"a hook is either outbound or inbound"};
  const Owner* owner = owner_on(endpoint.site(), given.owner);
  Hook call = [this, hook, host = context.get(), kept = context.share()](const Connection& connection,
                                                                         PacketEvent& event) {
    tickferry_connection* const handle = handle_of(connection);
    if (handle == nullptr) return;
    const ByteView packet = event.bytes();
    tickferry_event lent{Lent::event, &event};
    checked(hook(host, handle, packet.data(), packet.size(), &lent));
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
