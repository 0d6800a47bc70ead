// The C functions of an endpoint and its hooks. What they keep is in endpoint_binding.cpp.
#include "endpoints.hpp"

#include "sites.hpp"
#include "tickferry/detail/process_exit.hpp"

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
    HeldTransport taken = std::move(transports.at(transport));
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

tickferry_result tickferry_endpoint_finish_sending(tickferry_endpoint* endpoint, int64_t patience) {
  return guarded([&] {
    return !detail::other_threads_are_gone() &&
           endpoints.at(endpoint).on_game_thread().finish_sending(Duration{patience});
  });
}

tickferry_result tickferry_endpoint_begin_tick(tickferry_endpoint* endpoint, uint64_t number,
                                               uint64_t* span) {
  if (span != nullptr) *span = 0;
  return guarded([&] {
    Endpoint& game = endpoints.at(endpoint).endpoint;
    const std::uint64_t id =
        (number == TICKFERRY_NEXT_TICK ? game.begin_tick() : game.begin_tick(number)).release();
    if (span != nullptr) *span = id;
  });
}

tickferry_result tickferry_endpoint_begin_span(tickferry_endpoint* endpoint, const char* name, size_t size,
                                               uint64_t* span) {
  return guarded([&] {
    std::uint64_t& id = cleared(span, "span");
    id = endpoints.at(endpoint).endpoint.span(text_of(bytes_at(name, size))).release();
  });
}

tickferry_result tickferry_endpoint_end_span(tickferry_endpoint* endpoint, uint64_t span) {
  return guarded([&] { detail::end_span(endpoints.at(endpoint).on_game_thread().endpoint.state(), span); });
}

tickferry_result tickferry_endpoint_on_open(tickferry_endpoint* endpoint, tickferry_arrival_handler handler,
                                            void* context, tickferry_free free_context) {
  return tickferry_endpoint_on_open_owned(endpoint, nullptr, handler, context, free_context);
}

tickferry_result tickferry_endpoint_on_open_owned(tickferry_endpoint* endpoint, tickferry_owner* owner,
                                                  tickferry_arrival_handler handler, void* context,
                                                  tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] { endpoints.at(endpoint).on_game_thread().on_open(handler, std::move(held), owner); });
}

tickferry_result tickferry_endpoint_on_packet(tickferry_endpoint* endpoint, tickferry_packet_handler handler,
                                              void* context, tickferry_free free_context) {
  return tickferry_endpoint_on_packet_owned(endpoint, nullptr, handler, context, free_context);
}

tickferry_result tickferry_endpoint_on_packet_owned(tickferry_endpoint* endpoint, tickferry_owner* owner,
                                                    tickferry_packet_handler handler, void* context,
                                                    tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] { endpoints.at(endpoint).on_game_thread().on_packet(handler, std::move(held), owner); });
}

tickferry_result tickferry_endpoint_on_close(tickferry_endpoint* endpoint, tickferry_close_handler handler,
                                             void* context, tickferry_free free_context) {
  return tickferry_endpoint_on_close_owned(endpoint, nullptr, handler, context, free_context);
}

tickferry_result tickferry_endpoint_on_close_owned(tickferry_endpoint* endpoint, tickferry_owner* owner,
                                                   tickferry_close_handler handler, void* context,
                                                   tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] { endpoints.at(endpoint).on_game_thread().on_close(handler, std::move(held), owner); });
}

tickferry_result tickferry_endpoint_on_writable(tickferry_endpoint* endpoint,
                                                tickferry_writable_handler handler, void* context,
                                                tickferry_free free_context) {
  return tickferry_endpoint_on_writable_owned(endpoint, nullptr, handler, context, free_context);
}

tickferry_result tickferry_endpoint_on_writable_owned(tickferry_endpoint* endpoint, tickferry_owner* owner,
                                                      tickferry_writable_handler handler, void* context,
                                                      tickferry_free free_context) {
  Context held{context, free_context};
  return guarded(
      [&] { endpoints.at(endpoint).on_game_thread().on_writable(handler, std::move(held), owner); });
}

tickferry_result tickferry_endpoint_on_receipt(tickferry_endpoint* endpoint,
                                               tickferry_receipt_handler handler, void* context,
                                               tickferry_free free_context) {
  return tickferry_endpoint_on_receipt_owned(endpoint, nullptr, handler, context, free_context);
}

tickferry_result tickferry_endpoint_on_receipt_owned(tickferry_endpoint* endpoint, tickferry_owner* owner,
                                                     tickferry_receipt_handler handler, void* context,
                                                     tickferry_free free_context) {
  Context held{context, free_context};
  return guarded(
      [&] { endpoints.at(endpoint).on_game_thread().on_receipt(handler, std::move(held), owner); });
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
