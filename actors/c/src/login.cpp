#include "endpoints.hpp"
#include "tickferry/bedrock_login.hpp"

namespace tickferry::c {
namespace {

#ifdef TICKFERRY_C_WITHOUT_TOKENS
/// A build without listeners links nothing that could check a token.
template <class Result = void, class... Arguments>
Result refuse_login(const Arguments&... /*arguments*/) {
  throw std::logic_error{
      "this library has no Bedrock login, since it was built with TICKFERRY_LISTENERS off"};
}

struct Login {
  Login(Endpoint& /*game*/, const bedrock::LoginOptions& /*options*/) { refuse_login(); }
  static void on_player(const std::function<void(const Connection&, bedrock::Player)>& /*handler*/) {}
  static void on_failure(const std::function<void(const Connection&, const CloseReason&)>& /*handler*/) {}
  static void begin(const Connection& /*connection*/, ByteView /*offer_key*/) {}
};
constexpr auto offer_key_of = refuse_login<Bytes, Connection>;
constexpr auto kick_player = refuse_login<void, Connection, std::int32_t, std::string_view>;
#else
using bedrock::Login;
constexpr auto offer_key_of = bedrock::offer_key;
constexpr auto kick_player = bedrock::kick;
#endif

struct HeldLogin {
  HeldLogin(EndpointBinding& its_binding, bedrock::LoginOptions options)
      : binding{its_binding}, login{binding.endpoint, std::move(options)} {}

  EndpointBinding& binding;
  Login login;
};

constinit HandleTable<tickferry_login, HeldLogin, 16> logins;

HeldLogin& login_at(const tickferry_login* handle) {
  HeldLogin& held = logins.at(handle);
  held.binding.on_game_thread();
  return held;
}

}  // namespace
}  // namespace tickferry::c

using namespace tickferry;
using namespace tickferry::c;

tickferry_result tickferry_login_create(tickferry_endpoint* endpoint, const tickferry_login_options* options,
                                        tickferry_login** login) {
  if (login != nullptr) *login = nullptr;
  return guarded([&] {
    const tickferry_login_options given = known_fields(options);
    Context context{given.context, given.free_context};
    refuse_unknown_fields(options, sizeof given);
    tickferry_login*& made = cleared(login, "login");
    EndpointBinding& binding = endpoints.at(endpoint).on_game_thread();
    bedrock::LoginOptions chosen{.offline = given.offline != 0,
                                 .key_set = key_set_from(given.key_set, std::move(context)),
                                 .chain_root = std::string{text_or_empty(given.chain_root)}};
    if (given.protocol_count != 0)
      chosen.protocols.assign(required(given.protocols, "protocols"), given.protocols + given.protocol_count);
    set_if_given(chosen.max_client_data, given.max_client_data);
    made = logins.make(binding, std::move(chosen));
    binding.login = {made, [](tickferry_login* handle) { logins.destroy(handle); }};
  });
}

tickferry_result tickferry_login_destroy(tickferry_login* login) {
  return guarded([&] { login_at(login).binding.login.reset(); });
}

tickferry_result tickferry_login_on_player(tickferry_login* login, tickferry_player_handler handler,
                                           void* context, tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] {
    HeldLogin& found = login_at(login);
    if (handler == nullptr) return found.login.on_player({});
    found.login.on_player([&binding = found.binding, handler, shared = held.share()](
                              const Connection& connection, const bedrock::Player& player) {
      tickferry_connection* const known = binding.handle_of(connection);
      const tickferry_player told{.size = sizeof told,
                                  .name = player.name.c_str(),
                                  .xuid = player.xuid.c_str(),
                                  .uuid = player.uuid.c_str(),
                                  .client_data = player.client_data.c_str(),
                                  .protocol = player.protocol,
                                  .signed_in = player.signed_in ? 1 : 0};
      checked(handler(shared->get(), known != nullptr ? known : binding.adopt(connection), &told));
    });
  });
}

tickferry_result tickferry_login_on_failure(tickferry_login* login, tickferry_close_handler handler,
                                            void* context, tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] {
    HeldLogin& found = login_at(login);
    if (handler == nullptr) return found.login.on_failure({});
    found.login.on_failure([&binding = found.binding, handler, shared = held.share()](
                               const Connection& connection, const CloseReason& reason) {
      tickferry_connection* const known = binding.handle_of(connection);
      handler(shared->get(), known != nullptr ? known : binding.adopt(connection),
              tickferry_cause_name(static_cast<std::int32_t>(reason.cause)), reason.detail.c_str());
      if (known == nullptr) binding.let_go(connection);  // no close event follows
    });
  });
}

tickferry_result tickferry_login_begin(tickferry_login* login, tickferry_connection* connection,
                                       const tickferry_offer_key* offer_key) {
  return guarded([&] {
    HeldLogin& found = login_at(login);
    found.login.begin(Connection{connections.at(connection)},
                      offer_key != nullptr ? ByteView{offer_key->bytes} : ByteView{});
  });
}

tickferry_result tickferry_bedrock_offer_key(tickferry_connection* connection, tickferry_offer_key* key) {
  return guarded([&] {
    tickferry_offer_key& copy = cleared(key, "key");
    const Bytes found = offer_key_of(connections.at(connection));
    if (found.size() != sizeof copy.bytes) return false;
    std::memcpy(&copy, found.data(), found.size());
    return true;
  });
}

tickferry_result tickferry_bedrock_kick(tickferry_connection* connection, int32_t protocol,
                                        const char* message) {
  return guarded(
      [&] { kick_player(Connection{connections.at(connection)}, protocol, required(message, "message")); });
}
