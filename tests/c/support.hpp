#pragma once
#include <gmock/gmock.h>

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "support/eventually.hpp"
#include "tickferry/tickferry.h"

namespace tickferry::test {

inline constexpr std::int64_t minute = 60'000'000'000;

template <class Struct>
Struct sized() {
  Struct fields{};
  fields.size = sizeof fields;
  return fields;
}

inline testing::AssertionResult fails(tickferry_result result, tickferry_result expected,
                                      const std::string& words) {
  const std::string message = tickferry_error_message();
  if (result == expected && message.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the result is " << result << ": " << message;
}

/// A context that counts what is done with it.
struct Counted {
  static void free(void* context) { ++static_cast<Counted*>(context)->freed; }
  static tickferry_result job(void* context, tickferry_call* call) {
    auto& self = *static_cast<Counted*>(context);
    ++self.runs;
    return self.body ? self.body(call) : TICKFERRY_OK;
  }
  static tickferry_result handler(void* context, const std::uint8_t* data, std::size_t size,
                                  tickferry_call* call) {
    tickferry_call_reply(call, data, size);
    return job(context, call);
  }

  std::function<tickferry_result(tickferry_call*)> body{};
  std::atomic<int> runs{0};
  std::atomic<int> freed{0};
};

inline std::string text_of(const std::uint8_t* data, std::size_t size) { return {data, data + size}; }

/// The reply of a ticket that has ended, as "OUTCOME:TEXT". It releases the ticket.
inline std::string reply_of(tickferry_ticket* ticket) {
  auto reply = sized<tickferry_reply>();
  if (tickferry_ticket_poll(ticket, &reply) != 1) return "not ready";
  const std::string text =
      std::to_string(reply.outcome) + ":" + reply.error + text_of(reply.data, reply.data_size);
  return tickferry_ticket_release(ticket) == TICKFERRY_OK ? text : "not released";
}

}  // namespace tickferry::test
