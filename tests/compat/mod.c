/* A mod that follows the manual, in C99. It needs no C library, so that any compiler can build it. */
#include <tickferry/tickferry.h>

#define SECOND ((int64_t)1000000000)
#define CHECK(condition) \
  if (!(condition)) return -__LINE__

typedef struct World {
  int value;
  int hooked;
  int closes;
  int freed;
  size_t heard;
} World;

static void count_free(void* context) { ((World*)context)->freed += 1; }

static tickferry_result twice(void* context, const uint8_t* data, size_t size, tickferry_call* call) {
  const int doubled = ((World*)context)->value * 2;
  if (size != 2 || data[0] != 'g') return tickferry_fail("say go");
  return tickferry_call_reply(call, &doubled, sizeof doubled);
}

static tickferry_result refuse(void* context, tickferry_call* call) {
  (void)context, (void)call;
  return tickferry_fail("no");
}

static tickferry_result on_packet(void* context, tickferry_connection* from, const uint8_t* packet,
                                  size_t size) {
  (void)from;
  ((World*)context)->heard += packet[size - 1] == 'x' ? size : 0;
  return TICKFERRY_OK;
}

static tickferry_result on_send(void* context, tickferry_connection* to, const uint8_t* packet, size_t size,
                                tickferry_event* event) {
  (void)to, (void)size;
  ((World*)context)->hooked += 1;
  return packet[0] == '!' ? tickferry_event_cancel(event) : TICKFERRY_OK;
}

static void on_close(void* context, tickferry_connection* gone, const char* cause, const char* detail) {
  (void)gone, (void)detail;
  ((World*)context)->closes += cause[0] != '\0';
}

static tickferry_result open_end(tickferry_endpoint* game, tickferry_transport* transport, int32_t is_client,
                                 tickferry_connection** connection) {
  static const uint8_t key[32] = {1, 2, 3};
  tickferry_connection_options options = {0};
  options.size = sizeof options;
  options.format = "native";
  options.is_client = is_client;
  CHECK(tickferry_endpoint_open(game, transport, &options, connection) == TICKFERRY_OK);
  CHECK(tickferry_connection_enable_compression(*connection, TICKFERRY_BOTH, NULL) == TICKFERRY_OK);
  CHECK(tickferry_connection_enable_encryption(*connection, TICKFERRY_BOTH, key) == TICKFERRY_OK);
  return tickferry_connection_activate(*connection);
}

/* A millisecond: the wait for a job on a site that nobody drains. */
static int rest(tickferry_site* idle) {
  tickferry_ticket* ticket = NULL;
  tickferry_reply reply = {0};
  reply.size = sizeof reply;
  CHECK(tickferry_post(idle, refuse, NULL, NULL, SECOND / 1000, NULL, &ticket) == TICKFERRY_OK);
  CHECK(tickferry_ticket_wait(ticket, 0, &reply) == TICKFERRY_OK && reply.outcome == TICKFERRY_TIMED_OUT);
  int64_t left = -1;
  CHECK(tickferry_ticket_time_left(ticket, &left) == TICKFERRY_OK && left == 0);
  return tickferry_ticket_release(ticket);
}

static int play(tickferry_endpoint* game, tickferry_enet* network, World* world) {
  static uint8_t said[1000];
  tickferry_site* idle = NULL;
  tickferry_transport* transport = NULL;
  tickferry_connection* client = NULL;
  tickferry_connection* server = NULL;
  tickferry_group* everyone = NULL;
  for (size_t index = 0; index < sizeof said; ++index) said[index] = 'x';
  CHECK(tickferry_site_create(NULL, &idle) == TICKFERRY_OK);
  CHECK(tickferry_endpoint_on_packet(game, on_packet, world, count_free) == TICKFERRY_OK);
  CHECK(tickferry_endpoint_on_close(game, on_close, world, count_free) == TICKFERRY_OK);
  CHECK(tickferry_endpoint_add_hook(game, TICKFERRY_OUTBOUND, on_send, world, count_free, NULL, NULL) == 0);
  CHECK(tickferry_enet_connect(network, "127.0.0.1", (uint16_t)tickferry_enet_port(network), &transport) ==
        0);
  CHECK(open_end(game, transport, 1, &client) == TICKFERRY_OK);
  CHECK(tickferry_group_create(game, &everyone) == TICKFERRY_OK &&
        tickferry_group_add(everyone, client) == 1);
  CHECK(tickferry_connection_send(client, "!", 1, NULL) == TICKFERRY_SEND_CANCELLED);
  CHECK(tickferry_connection_send(client, said, sizeof said, NULL) == TICKFERRY_SEND_QUEUED);
  CHECK(tickferry_group_send(everyone, said, 1, NULL) == 1);

  for (int tick = 0; world->closes != 2; ++tick) {
    CHECK(tick < 60000 && rest(idle) == TICKFERRY_OK);
    if (tickferry_enet_accept(network, &transport) == 1) CHECK(open_end(game, transport, 0, &server) == 0);
    CHECK(tickferry_endpoint_drain(game, TICKFERRY_DEFAULT_BUDGET, NULL) == TICKFERRY_OK);
    if (world->heard > sizeof said && tickferry_connection_is_open(client) == 1)
      CHECK(tickferry_connection_close(client, "done", 0) == TICKFERRY_OK);
    CHECK(tickferry_endpoint_flush(game) == TICKFERRY_OK);
  }
  CHECK(world->hooked == 3 && world->heard == sizeof said + 1);
  CHECK(tickferry_connection_send(client, said, 1, NULL) == TICKFERRY_STALE_HANDLE);
  return tickferry_site_destroy(idle);
}

typedef struct Match {
  tickferry_connection* seated;
  uint32_t close_code;
  uint8_t channel;
} Match;

static tickferry_result seat(void* context, tickferry_connection* player) {
  ((Match*)context)->seated = player;
  return TICKFERRY_OK;
}

static void note_code(void* context, tickferry_connection* gone, const char* cause, const char* detail) {
  tickferry_connection_info info = {0};
  (void)cause, (void)detail;
  info.size = sizeof info;
  if (tickferry_connection_get_info(gone, &info) == TICKFERRY_OK)
    ((Match*)context)->close_code = info.close_code;
}

static tickferry_result rate_link(void* context, tickferry_inlet* inlet) {
  (void)context;
  CHECK(tickferry_inlet_set_quality(inlet, SECOND, 0.5) == TICKFERRY_OK);
  return tickferry_inlet_release(inlet);
}

static tickferry_result note_channel(void* context, uint8_t channel, const uint8_t* frame, size_t size,
                                     int32_t reliability) {
  (void)frame, (void)size, (void)reliability;
  ((Match*)context)->channel = channel;
  return 1;
}

static tickferry_result admit_loopback(void* context, const char* address) {
  (void)context;
  return address[0] == '1' && address[1] == '2' && address[2] == '7';
}

static int make_keys(tickferry_identity** identity, tickferry_public_key* key) {
  char* text = NULL;
  CHECK(tickferry_identity_load("absent.key", identity) == TICKFERRY_BAD_CONFIG);
  CHECK(tickferry_identity_generate(identity) == TICKFERRY_OK);
  CHECK(tickferry_identity_secret_text(*identity, &text) == 0 && tickferry_identity_destroy(*identity) == 0);
  CHECK(tickferry_identity_parse(text, identity) == TICKFERRY_OK);
  tickferry_text_free(text);
  CHECK(tickferry_identity_public_key(*identity, key) == 0 && tickferry_public_key_text(key, &text) == 0);
  CHECK(tickferry_public_key_parse(text, key) == TICKFERRY_OK);
  tickferry_text_free(text);
  return 0;
}

static int use_channels(tickferry_endpoint* game, Match* match) {
  tickferry_transport_callbacks callbacks = {0};
  tickferry_enet_options enet = {0};
  tickferry_send_options how = {0};
  tickferry_connection_info info = {0};
  tickferry_transport* transport = NULL;
  tickferry_connection* connection = NULL;
  tickferry_enet* network = NULL;
  callbacks.size = sizeof callbacks;
  callbacks.context = match;
  callbacks.start = rate_link;
  callbacks.send_on = note_channel;
  callbacks.address = "void";
  enet.size = sizeof enet;
  enet.channels = 2;
  enet.admit = admit_loopback;
  how.size = sizeof how;
  how.channel = 1;
  info.size = sizeof info;
  CHECK(tickferry_enet_create("127.0.0.1", 0, &enet, &network) == 0 && tickferry_enet_destroy(network) == 0);
  CHECK(tickferry_transport_create(&callbacks, &transport) == TICKFERRY_OK);
  CHECK(tickferry_endpoint_open(game, transport, NULL, &connection) == TICKFERRY_OK);
  CHECK(tickferry_connection_activate(connection) == TICKFERRY_OK);
  CHECK(tickferry_connection_send(connection, "a", 1, &how) == TICKFERRY_SEND_QUEUED);
  CHECK(tickferry_endpoint_flush(game) == TICKFERRY_OK && match->channel == 1);
  CHECK(tickferry_connection_get_info(connection, &info) == TICKFERRY_OK && info.address[0] == 'v');
  CHECK(info.rtt == SECOND && info.loss > 0.25 && info.stale_packets == 0);
  return 0;
}

static int operate(tickferry_runtime* runtime, tickferry_connection* connection) {
  uint64_t id = 0;
  CHECK(tickferry_connection_set_name(connection, "Steve") == 0 &&
        tickferry_connection_id(connection, &id) == 0);
  CHECK(tickferry_runtime_reload(runtime, NULL, NULL, NULL) == TICKFERRY_BAD_CONFIG);
  CHECK(tickferry_runtime_reload(runtime,
                                 "[a]\nnetwork.async = false\nsites = {lobby = {}, room.budget = '1 s'}",
                                 NULL, "a") == TICKFERRY_OK);
  CHECK(tickferry_runtime_start_recording(runtime, id) == TICKFERRY_INVALID_STATE);
  return tickferry_runtime_stop_recording(runtime, id);
}

static int play_in_real_time(void) {
  static const size_t packet_rate = 100;
  Match match = {0};
  tickferry_runtime_options options = {0};
  tickferry_connection_options secure = {0};
  tickferry_rate_limits limits = {0};
  tickferry_public_key key = {{0}};
  tickferry_runtime* runtime = NULL;
  tickferry_endpoint* games[2] = {NULL, NULL};
  tickferry_transport* ends[2] = {NULL, NULL};
  tickferry_connection* server = NULL;
  tickferry_connection* client = NULL;
  const uint8_t* packet = NULL;
  size_t size = 0;
  const int result = make_keys(&secure.identity, &key);
  if (result != 0) return result;
  options.size = sizeof options;
  options.toml = "network.async = false\n[sites.lobby]\n[sites.room]";
  secure.size = sizeof secure;
  limits.size = sizeof limits;
  limits.packet_rate = &packet_rate;

  CHECK(tickferry_runtime_create(&options, &runtime) == TICKFERRY_OK);
  CHECK(tickferry_runtime_endpoint(runtime, "lobby", &games[0]) == TICKFERRY_OK);
  CHECK(tickferry_runtime_endpoint(runtime, "room", &games[1]) == TICKFERRY_OK);
  CHECK(tickferry_endpoint_on_close(games[0], note_code, &match, NULL) == TICKFERRY_OK);
  CHECK(tickferry_transport_create_pair(&ends[0], &ends[1]) == TICKFERRY_OK);
  CHECK(tickferry_endpoint_open(games[0], ends[0], &secure, &server) == TICKFERRY_OK);
  CHECK(tickferry_identity_destroy(secure.identity) == TICKFERRY_OK);
  secure.identity = NULL;
  secure.server_key = &key;
  CHECK(tickferry_endpoint_open(games[0], ends[1], &secure, &client) == TICKFERRY_OK);
  CHECK(operate(runtime, server) == 0);
  CHECK(tickferry_connection_set_rate_limits(server, &limits) == TICKFERRY_OK);
  CHECK(tickferry_connection_send(client, "a", 1, NULL) == TICKFERRY_SEND_QUEUED);
  CHECK(tickferry_connection_move(server, "room", seat, &match, NULL) == 1);
  for (int tick = 0; match.close_code != 7; ++tick) {
    CHECK(tick < 100 && tickferry_endpoint_drain(games[tick % 2], TICKFERRY_FOREVER, NULL) == TICKFERRY_OK);
    if (tickferry_connection_receive(match.seated, &packet, &size) == 1)
      CHECK(tickferry_connection_close_with_code(match.seated, 7, "full", 0) == TICKFERRY_OK);
    CHECK(tickferry_connection_receive(client, &packet, &size) != 1); /* a close waits its turn to be read */
    CHECK(tickferry_endpoint_flush(games[tick % 2]) == TICKFERRY_OK);
  }
  CHECK(use_channels(games[1], &match) == 0);
  return tickferry_runtime_destroy(runtime);
}

/* Twice `value`, by way of a request; or minus the line that failed. */
int plugin_run(int value) {
  World world = {0};
  tickferry_runtime_options options = {0};
  tickferry_reply reply = {0};
  tickferry_runtime* runtime = NULL;
  tickferry_endpoint* game = NULL;
  tickferry_site* site = NULL;
  tickferry_enet* network = NULL;
  tickferry_ticket* answer = NULL;
  tickferry_ticket* failure = NULL;
  char* json = NULL;
  int result = 0;
  world.value = value;
  options.size = sizeof options;
  reply.size = sizeof reply;

  options.toml = "network.thraeds = 2";
  CHECK(tickferry_runtime_create(&options, &runtime) == TICKFERRY_BAD_CONFIG &&
        tickferry_error_message()[0] != 0);
  options.toml = "network.threads = 2\ninspector.listen = '127.0.0.1:0'";
  CHECK(tickferry_runtime_create(&options, &runtime) == TICKFERRY_OK && tickferry_version()[0] != 0);
  CHECK(tickferry_enet_create("127.0.0.1", 0, NULL, &network) == TICKFERRY_OK);
  CHECK(tickferry_runtime_endpoint(runtime, NULL, &game) == TICKFERRY_OK);
  CHECK(tickferry_runtime_site(runtime, "main", &site) == TICKFERRY_OK);
  CHECK(tickferry_handle(site, NULL, "twice", twice, &world, count_free) == TICKFERRY_OK);
  CHECK(tickferry_request(site, "twice", "go", 2, 60 * SECOND, NULL, &answer) == TICKFERRY_OK);
  CHECK(tickferry_post(site, refuse, &world, count_free, TICKFERRY_FOREVER, NULL, &failure) == TICKFERRY_OK);

  result = play(game, network, &world);
  if (result == 0) result = play_in_real_time();
  if (result != 0) return result;

  CHECK(tickferry_ticket_poll(failure, &reply) == 1 && reply.outcome == TICKFERRY_JOB_FAILED &&
        reply.error[0] == 'n');
  CHECK(tickferry_ticket_poll(answer, &reply) == 1 && reply.has_data && reply.data_size == sizeof result);
  for (size_t index = 0; index < sizeof result; ++index) ((uint8_t*)&result)[index] = reply.data[index];
  CHECK(tickferry_ticket_release(answer) == TICKFERRY_OK &&
        tickferry_ticket_release(failure) == TICKFERRY_OK);
  CHECK(tickferry_runtime_snapshot(runtime, &json) == TICKFERRY_OK && json[0] == '{');
  tickferry_text_free(json);
  CHECK(tickferry_runtime_shutdown(runtime, 60 * SECOND, NULL) == 1);
  CHECK(tickferry_runtime_destroy(runtime) == TICKFERRY_OK &&
        tickferry_enet_destroy(network) == TICKFERRY_OK);
  CHECK(world.freed == 5);
  return result;
}
