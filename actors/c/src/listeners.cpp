#include "endpoints.hpp"

namespace tickferry::c {
namespace {

/// With the fields that listening and connecting have in common.
template <class Options, class Given>
Options url_options(const Given& given) {
  Options options{.name = std::string{text_or_empty(given.name)},
                  .pool = std::string{text_or_empty(given.pool)}};
  if (given.format != nullptr) options.format = enum_named(Format::raw, given.format, "format");
  if (given.cipher != nullptr) options.cipher = enum_named(Cipher::aes_gcm_salted, given.cipher, "cipher");
  if (given.timeout != 0) options.timeout = Duration{given.timeout};
  options.text = given.text != 0;
  return options;
}

LinkSimulation simulation_of(const tickferry_link_simulation* link) {
  const tickferry_link_simulation given = read_struct(link);
  LinkSimulation chosen{.loss = given.loss,
                        .delay = Duration{given.delay},
                        .jitter = Duration{given.jitter},
                        .reorder = given.reorder != 0,
                        .rate = given.rate,
                        .policer = given.policer != 0,
                        .new_address_every = Duration{given.new_address_every}};
  set_if_given(chosen.queue, given.queue);
  set_if_given(chosen.seed, given.seed);
  return chosen;
}

}  // namespace

std::function<std::string()> key_set_from(tickferry_key_set_source source, Context context) {
  if (source == nullptr) return {};
  return [source, shared = context.share()] {
    const char* json = nullptr;
    checked(source(shared->get(), &json));
    return std::string{required(json, "the key set")};
  };
}

}  // namespace tickferry::c

using namespace tickferry;
using namespace tickferry::c;

tickferry_result tickferry_endpoint_listen(tickferry_endpoint* endpoint, const char* url,
                                           const tickferry_listen_options* options,
                                           tickferry_listener** listener) {
  if (listener != nullptr) *listener = nullptr;
  return guarded([&] {
    const tickferry_listen_options given = known_fields(options);
    Context context{given.context, given.free_context};
    Context key_set_context{given.key_set_context, given.free_key_set_context};
    refuse_unknown_fields(options, sizeof given);
    auto chosen = url_options<ListenOptions>(given);
    if (given.identity != nullptr) chosen.identity = identities.at(given.identity);
    chosen.certificate_file = text_or_empty(given.certificate_file);
    chosen.key_file = text_or_empty(given.key_file);
    chosen.origins = text_or_empty(given.origins);
    chosen.token_key_file = text_or_empty(given.token_key_file);
    chosen.audience = text_or_empty(given.audience);
    chosen.simulate = simulation_of(given.simulate);
    chosen.advertise = text_or_empty(given.advertise);
    chosen.offline = given.offline != 0;
    chosen.key_set = key_set_from(given.key_set, std::move(key_set_context));
    if (given.admit != nullptr) {
      chosen.admit = [admit = given.admit, shared = context.share()](std::string_view peer) {
        return checked(admit(shared->get(), std::string{peer}.c_str())) != 0;
      };
    }
    const Listener made =
        endpoints.at(endpoint).on_game_thread().endpoint.listen(required(url, "url"), std::move(chosen));
    if (listener != nullptr) *listener = listeners.make(made);
  });
}

tickferry_result tickferry_endpoint_connect(tickferry_endpoint* endpoint, const char* url,
                                            const tickferry_connect_options* options,
                                            tickferry_connection** connection) {
  return guarded(connection, "connection", [&] {
    const tickferry_connect_options given = read_struct(options);
    auto chosen = url_options<ConnectOptions>(given);
    if (given.server_key != nullptr) chosen.server_key = key_from(*given.server_key);
    chosen.ca_file = text_or_empty(given.ca_file);
    chosen.token = text_or_empty(given.token);
    if (given.simulate != nullptr) chosen.simulate = simulation_of(given.simulate);
    EndpointBinding& binding = endpoints.at(endpoint).on_game_thread();
    return binding.adopt(binding.endpoint.connect(required(url, "url"), std::move(chosen)));
  });
}

tickferry_result tickferry_listener_port(tickferry_listener* listener) {
  return guarded([&] { return listeners.at(listener).port(); });
}

tickferry_result tickferry_listener_stop_accepting(tickferry_listener* listener) {
  return guarded([&] { listeners.at(listener).stop_accepting(); });
}

tickferry_result tickferry_listener_start_accepting(tickferry_listener* listener) {
  return guarded([&] { listeners.at(listener).start_accepting(); });
}

tickferry_result tickferry_listener_set_status(tickferry_listener* listener, const char* text) {
  return guarded([&] { listeners.at(listener).set_status(required(text, "text")); });
}

tickferry_result tickferry_listener_release(tickferry_listener* listener) {
  return guarded([&] { listeners.destroy(listener); });
}
