#pragma once
#include <bit>
#include <functional>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "arrivals.hpp"
#include "handle_table.hpp"
#include "tickferry/endpoint.hpp"

namespace tickferry::c {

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

  tickferry_connection* open(std::unique_ptr<Transport> transport, const tickferry_connection_options& given);
  /// Makes its handle, or else aborts it.
  tickferry_connection* adopt(const Connection& connection);
  bool move(tickferry_connection* handle, const char* site, tickferry_arrival_handler handler,
            Context context);
  tickferry_group* make_group();
  void destroy_group(tickferry_group* group);

  void on_open(tickferry_arrival_handler handler, Context context);
  void on_packet(tickferry_packet_handler handler, Context context);
  void on_close(tickferry_close_handler handler, Context context);
  void on_writable(tickferry_writable_handler handler, Context context);
  void on_receipt(tickferry_receipt_handler handler, Context context);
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

 private:
  /// Null for a connection that an earlier binding opened.
  [[nodiscard]] tickferry_connection* handle_of(const Connection& connection) const;
  void detach(const std::vector<Connection>& open) noexcept;

  const CodecOptions codec_;
  std::atomic<tickferry_endpoint*>& claimed_;
  const ArrivalsAt arrivals_at_;
  Arrivals& arrivals_;
  int running_hooks_ = 0;
  std::unordered_map<ConnectionId, tickferry_connection*> connections_;
  std::unordered_set<tickferry_group*> groups_;
  std::unordered_set<HookId> hooks_;
};

struct HeldGroup {
  Group group;
  EndpointBinding* binding;
};

inline constinit HandleTable<tickferry_identity, Identity> identities;
/// Those that no connection has taken yet.
inline constinit HandleTable<tickferry_transport, std::unique_ptr<Transport>> transports;
inline constinit HandleTable<tickferry_endpoint, EndpointBinding> endpoints;
inline constinit HandleTable<tickferry_connection, Connection, 4096, EndpointBinding*> connections;
inline constinit HandleTable<tickferry_group, HeldGroup> groups;
inline constinit HandleTable<tickferry_listener, Listener> listeners;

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
