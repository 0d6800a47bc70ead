/* A game thread in C: it answers a request by name, and hears a packet. */
#include <stdio.h>
#include <stdlib.h>
#include <tickferry/tickferry.h>

static tickferry_result check(tickferry_result result) {
  if (result >= 0) return result;
  fprintf(stderr, "%s\n", tickferry_error_message());
  exit(EXIT_FAILURE);
}

static tickferry_result heal(void* context, const uint8_t* points, size_t size, tickferry_call* call) {
  uint8_t* health = context;
  if (size != 1) return tickferry_fail("heal takes one byte");
  *health = (uint8_t)(*health + *points);
  return tickferry_call_reply(call, health, 1);
}

static tickferry_result hear(void* context, tickferry_connection* from, const uint8_t* packet, size_t size) {
  (void)context;
  printf("heard %.*s\n", (int)size, (const char*)packet);
  return tickferry_connection_close(from, "goodbye", 0);
}

int main(void) {
  uint8_t health = 50;
  tickferry_runtime* runtime = NULL;
  tickferry_endpoint* game = NULL;
  tickferry_site* site = NULL;
  const tickferry_runtime_options options = {.size = sizeof options, .toml = "network.threads = 1"};
  check(tickferry_runtime_create(&options, &runtime));
  check(tickferry_runtime_endpoint(runtime, "main", &game));
  check(tickferry_runtime_site(runtime, "main", &site));
  check(tickferry_handle(site, NULL, "heal", heal, &health, NULL));
  check(tickferry_endpoint_on_packet(game, hear, NULL, NULL));

  tickferry_transport* ends[2];
  tickferry_connection* server = NULL;
  tickferry_connection* client = NULL;
  check(tickferry_transport_create_pair(&ends[0], &ends[1]));
  check(tickferry_endpoint_open(game, ends[0], NULL, &server));
  check(tickferry_endpoint_open(game, ends[1], NULL, &client));
  if (check(tickferry_connection_send(client, "hello", 5, NULL)) != TICKFERRY_SEND_QUEUED) {
    check(tickferry_fail("the packet was refused"));
  }

  tickferry_ticket* ticket = NULL; /* any thread may ask */
  check(tickferry_request(site, "heal", &(uint8_t){20}, 1, TICKFERRY_FOREVER, NULL, &ticket));

  tickferry_reply reply = {.size = sizeof reply};
  while (check(tickferry_ticket_poll(ticket, &reply)) == 0 || tickferry_connection_is_open(server) == 1) {
    check(tickferry_endpoint_drain(game, TICKFERRY_DEFAULT_BUDGET, NULL));
    check(tickferry_endpoint_flush(game));
  }
  if (reply.outcome == TICKFERRY_DONE) {
    printf("healed to %d\n", reply.data[0]);
  } else { /* such as TICKFERRY_FULL, which is an outcome and no error */
    fprintf(stderr, "not healed: outcome %d %s\n", (int)reply.outcome, reply.error);
  }

  check(tickferry_ticket_release(ticket));
  check(tickferry_runtime_destroy(runtime));
  return reply.outcome == TICKFERRY_DONE ? EXIT_SUCCESS : EXIT_FAILURE;
}
