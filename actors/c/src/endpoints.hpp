#pragma once
#include <bit>
#include <functional>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "arrivals.hpp"
#include "enet_users.hpp"
#include "handle_cache.hpp"
#include "handle_table.hpp"
#include "tickferry/endpoint.hpp"

/// Lent to a hook for one call.
struct tickferry_event {
  tickferry::c::Lent kind;
  tickferry::PacketEvent* packet;
};

namespace tickferry::c {

/// How long a release, or an ENet host's end, waits for transports to take what was sent.
inline constexpr Duration last_sends_patience = std::chrono::seconds{2};

/// One that no connection has taken yet.
struct HeldTransport {
  std::unique_ptr<Transport> transport;
  std::shared_ptr<EnetUsers> enet_users{};  // null unless it is an ENet host's
};

/// What C adds to an endpoint: the handles that it owns. Game thread.
class EndpointBinding {
 public:
  /// Finds a site of the same runtime by its name.
  using ArrivalsAt = std::function<Arrivals&(const char* site)>;

  /// Binds the site to this thread, and takes the endpoint's close handler. It clears `claimed` at its end.
  EndpointBinding(Endpoint& bound, const CodecOptions& codec, std::atomic<tickferry_endpoint*>& claimed,
                  ArrivalsAt arrivals_at);
  EndpointBinding(const EndpointBinding&) = delete;
  EndpointBinding& operator=(const EndpointBinding&) = delete;
  /// Frees its handles.
  ~EndpointBinding();

  tickferry_connection* open(HeldTransport taken, const tickferry_connection_options& given);
  /// Makes its handle, or else aborts it.
  tickferry_connection* adopt(const Connection& connection, std::shared_ptr<Attachment> attachment = nullptr);
  /// Null for a connection that is logging in, or that an earlier binding opened.
  [[nodiscard]] tickferry_connection* handle_of(const Connection& connection) const {
    tickferry_connection* const cached = handles_.find(connection.id());
    return cached != nullptr ? cached : look_up(connection.id());
  }
  /// Frees the handle of one that has ended, and then its user data.
  void let_go(const Connection& connection);
  void set_user_data(tickferry_connection* handle, void* data, tickferry_free free);
  bool finish_sending(Duration patience);
  bool move(tickferry_connection* handle, const char* site, tickferry_arrival_handler handler,
            Context context);
  tickferry_group* make_group();
  void destroy_group(tickferry_group* group);

  void on_open(tickferry_arrival_handler handler, Context context, const tickferry_owner* owner);
  void on_packet(tickferry_packet_handler handler, Context context, const tickferry_owner* owner);
  void on_close(tickferry_close_handler handler, Context context, const tickferry_owner* owner);
  void on_writable(tickferry_writable_handler handler, Context context, const tickferry_owner* owner);
  void on_receipt(tickferry_receipt_handler handler, Context context, const tickferry_owner* owner);
  HookId add_hook(Direction direction, tickferry_hook hook, Context context,
                  const tickferry_hook_options& given);
  bool remove_hook(HookId id);

  /// Throws unless this is the game thread.
  EndpointBinding& on_game_thread();
  /// Throws from inside one of its callbacks.
  void require_idle() const;

  /// The runtime goes on, so the destructor also takes all that this has put on the endpoint off it again.
  bool detach_at_end = false;
  Endpoint& endpoint;
  /// The last one that the host was given. Its bytes may be gone.
  Packet last_packet;
  const tickferry_connection* last_sender = nullptr;
  /// Empty between broadcasts. It is kept for its room.
  std::vector<Connection> recipients;
  std::unique_ptr<tickferry_login, void (*)(tickferry_login*)> login{nullptr, nullptr};

 private:
  struct Held {
    tickferry_connection* handle = nullptr;
    std::shared_ptr<Attachment> attachment;
  };

  using Connections = std::unordered_map<ConnectionId, Held>;

  Connections::node_type forget(ConnectionId id) noexcept;
  [[gnu::noinline]] tickferry_connection* look_up(ConnectionId id) const;
  void detach(const std::vector<Connection>& open) noexcept;

  const CodecOptions codec_;
  std::atomic<tickferry_endpoint*>& claimed_;
  const ArrivalsAt arrivals_at_;
  Arrivals& arrivals_;
  Connections connections_;
  mutable HandleCache handles_;  // of those
  std::unordered_set<tickferry_group*> groups_;
  std::unordered_set<HookId> hooks_;
};

struct HeldGroup {
  Group group;
  EndpointBinding* binding;
};

struct ConnectionHome {
  EndpointBinding* binding = nullptr;
  Attachment* attachment = nullptr;  // null inside a move, when another thread may have it already
};

inline constinit HandleTable<tickferry_identity, Identity> identities;
inline constinit HandleTable<tickferry_transport, HeldTransport> transports;
inline constinit HandleTable<tickferry_endpoint, EndpointBinding> endpoints;
inline constinit HandleTable<tickferry_connection, Connection, 4096, ConnectionHome> connections;
inline constinit HandleTable<tickferry_group, HeldGroup> groups;
inline constinit HandleTable<tickferry_listener, Listener> listeners;

/// Throws unless this is its game thread.
Attachment& attachment_of(const tickferry_connection* connection);

/// For the `key_set` of a listener or a login. Empty for null.
std::function<std::string()> key_set_from(tickferry_key_set_source source, Context context);

/// The open handler of an endpoint that has no handle, where no handler would ever hear of the connection.
void turn_away(const Connection& connection);

/// The value that the configuration spells so, among those up to `last`.
template <class Enum>
Enum enum_named(Enum last, std::string_view name, const char* argument) {
  std::string names;
  for (int number = 0; number <= static_cast<int>(last); ++number) {
    const std::string_view known = to_string(static_cast<Enum>(number));
    if (known == name) return static_cast<Enum>(number);
    names.append(number == 0 ? "" : ", ").append(known);
  }
  throw std::invalid_argument{std::string{argument} + " must be one of " + names};
}

inline PublicKey key_from(const tickferry_public_key& given) noexcept { return {std::bit_cast<Key>(given)}; }

}  // namespace tickferry::c
