// Jobs, handlers, promises and tickets.
#include "jobs.hpp"

#include <mutex>
#include <optional>
#include <vector>

#include "sites.hpp"
#include "tickferry/detail/key.hpp"

namespace tickferry::c {
namespace {

static_assert(static_cast<int>(Outcome::dropped) == TICKFERRY_DROPPED);

Payload payload_of(const void* data, std::size_t size) {
  const auto bytes = bytes_at(data, size);
  return {bytes.begin(), bytes.end()};
}

std::string_view short_text(const char* text, const char* argument) {
  const std::string_view view = required(text, argument);
  if (view.empty() || view.size() > 256)
    throw std::invalid_argument{std::string{argument} + " has 1 to 256 bytes"};
  return view;
}

tickferry_reply fields_of(const Status& status, const Payload* value) noexcept {
  return {.size = sizeof(tickferry_reply),
          .outcome = static_cast<std::int32_t>(status.outcome),
          .started = status.started ? 1 : 0,
          .has_data = value != nullptr ? 1 : 0,
          .error = status.error.empty() ? "" : status.error.c_str(),
          .data = value != nullptr ? value->data() : nullptr,
          .data_size = value != nullptr ? value->size() : 0};
}

tickferry_reply fields_of(const Reply<Payload>& reply) {
  tickferry_reply fields = fields_of(reply, reply ? &reply.value() : nullptr);
  if (!reply && reply.outcome == Outcome::done) fields.outcome = TICKFERRY_DROPPED;  // with its revoked owner
  return fields;
}

/// A copy, so that waits and continuations all get the bytes.
Reply<Payload> reply_of(detail::Job& job) {
  return detail::collect_reply<Payload>(job, &detail::copy_value<Payload>);
}

/// It keeps the final reply, for the pointers that the host is given. Any thread, and several at once.
class HeldTicket {
 public:
  detail::JobRef job;

  tickferry_reply collect() {
    const std::lock_guard lock{mutex_};
    if (!final_) {
      Reply<Payload> reply = reply_of(*job);
      if (reply.outcome == Outcome::still_running) return fields_of(reply);
      final_ = std::move(reply);
    }
    return fields_of(*final_);
  }

 private:
  std::mutex mutex_;
  std::optional<Reply<Payload>> final_;
};

constinit HandleTable<tickferry_promise, Promise<Payload>> promises;
constinit HandleTable<tickferry_ticket, HeldTicket> tickets;

detail::Origin origin_of(const tickferry_site* site, const tickferry_owner* owner) {
  const DrainSite& found = sites.at(site).site;
  const Owner* through = owner_on(found, owner);
  return through != nullptr ? detail::SiteControl::origin_of(*through)
                            : detail::SiteControl::origin_of(found);
}

/// For a job with no ticket, whose refusal nobody would hear of otherwise.
void require_accepted(detail::Job& job) {
  if (!detail::is_ready(job)) return;
  const Status status = reply_of(job);
  if (status.started) return;
  throw Refusal{TICKFERRY_REFUSED,
                "the job will not run: " +
                    (status.error.empty() ? std::string{to_string(status.outcome)} : status.error)};
}

/// The handle is made first: once a job is in the queue, nothing may fail.
template <class Submit>
void submit_for(tickferry_ticket** ticket, Submit submit) {
  if (ticket == nullptr) return require_accepted(*submit());
  tickferry_ticket* const made = tickets.make();
  HeldTicket& held = tickets.at(made);
  try {
    held.job = submit();
  } catch (...) {
    tickets.destroy(made);
    throw;
  }
  *ticket = made;
}

}  // namespace
}  // namespace tickferry::c

using namespace tickferry;
using namespace tickferry::c;

struct tickferry_call {
  Lent kind = Lent::call;
  detail::Job* request = nullptr;  // null for a posted job, and once a promise has taken it
  std::vector<std::uint8_t> reply{};
};

void tickferry::c::add_host_handler(detail::Origin origin, std::string_view name, std::string_view address,
                                    tickferry_handler handler, Context& context) {
  auto run = [handler = required(handler, "handler"), shared = context.share()](detail::Job& job) {
    const Payload& message = detail::object_at<NamedMessage>(detail::work_of(job)).bytes;
    tickferry_call call{.request = &job};
    checked(handler(shared->get(), message.data(), message.size(), &call));
    if (call.request != nullptr) Promise<Payload>{detail::JobRef::share(job)}.fulfil(std::move(call.reply));
  };
  detail::add_handler(origin, typeid(NamedMessage), std::string{name}, true, std::move(run), address);
}

tickferry_result tickferry_post(tickferry_site* site, tickferry_job job, void* context,
                                tickferry_free free_context, int64_t timeout,
                                const tickferry_request_options* options, tickferry_ticket** ticket) {
  Context held{context, free_context};
  if (ticket != nullptr) *ticket = nullptr;
  return guarded([&] {
    const tickferry_request_options given = read_struct(options);
    if (given.key != nullptr) throw std::invalid_argument{"only a request can have a key"};
    const detail::Origin origin = origin_of(site, given.owner);
    auto run = [job = required(job, "job"), kept = std::move(held)] {
      tickferry_call call;
      checked(job(kept.get(), &call));
      return std::move(call.reply);
    };
    submit_for(ticket, [&] {
      return detail::submit(origin, detail::make_callable_job<Payload>(std::move(run)),
                            {.timeout = Duration{timeout},
                             .extra_bytes = given.extra_bytes,
                             .keeps_value = true,
                             .name = text_or_empty(given.name)});
    });
  });
}

tickferry_result tickferry_handle(tickferry_site* site, tickferry_owner* owner, const char* name,
                                  tickferry_handler handler, void* context, tickferry_free free_context) {
  Context held{context, free_context};
  return guarded([&] {
    const std::string_view address = short_text(name, "name");
    add_host_handler(origin_of(site, owner), address, address, handler, held);
  });
}

tickferry_result tickferry_request(tickferry_site* site, const char* name, const void* data, size_t size,
                                   int64_t timeout, const tickferry_request_options* options,
                                   tickferry_ticket** ticket) {
  if (ticket != nullptr) *ticket = nullptr;
  return guarded([&] {
    const tickferry_request_options given = read_struct(options);
    if (given.name != nullptr)
      throw std::invalid_argument{"a request counts under its handler's name, and takes no other"};
    const detail::Origin origin = origin_of(site, given.owner);
    const detail::Submission submission{.message = &typeid(NamedMessage),
                                        .timeout = Duration{timeout},
                                        .extra_bytes = size + std::min(given.extra_bytes, SIZE_MAX - size),
                                        .address = short_text(name, "name"),
                                        .keeps_value = true};
    submit_for(ticket, [&] {
      NamedMessage message{payload_of(data, size)};
      if (given.key == nullptr)
        return detail::submit(origin, detail::make_message_job(std::move(message)), submission);
      detail::IdempotencyKey key{.text = short_text(given.key, "key"),
                                 .fingerprint = given.fingerprint,
                                 .encoded = std::string{message.bytes.begin(), message.bytes.end()},
                                 .weigh_reply = &detail::heap_bytes_at<Payload>};
      return detail::submit_once(origin, detail::make_message_job(std::move(message)), submission,
                                 std::move(key));
    });
  });
}

tickferry_result tickferry_call_reply(tickferry_call* call, const void* data, size_t size) {
  return guarded([&] { lent_as(Lent::call, call, "call").reply = payload_of(data, size); });
}

tickferry_result tickferry_call_defer(tickferry_call* call, tickferry_promise** promise) {
  return guarded([&] {
    tickferry_promise*& made = cleared(promise, "promise");
    if (lent_as(Lent::call, call, "call").request == nullptr)
      throw std::logic_error{"only a handler can defer its reply, and only once"};
    made = promises.make(detail::JobRef::share(*call->request));
    call->request = nullptr;
  });
}

tickferry_result tickferry_promise_fulfil(tickferry_promise* promise, const void* data, size_t size) {
  return guarded([&] { return promises.at(promise).fulfil(payload_of(data, size)); });
}

tickferry_result tickferry_promise_fail(tickferry_promise* promise, const char* error) {
  return guarded([&] { return promises.at(promise).fail(required(error, "error")); });
}

tickferry_result tickferry_promise_release(tickferry_promise* promise) {
  return guarded([&] { promises.destroy(promise); });
}

tickferry_result tickferry_ticket_wait(tickferry_ticket* ticket, int64_t patience, tickferry_reply* reply) {
  return guarded([&] {
    const Output output{required(reply, "reply")};
    HeldTicket& held = tickets.at(ticket);
    const bool waited =
        detail::await(*held.job, patience > 0 ? std::optional{Duration{patience}} : std::nullopt);
    output.write(waited ? held.collect()
                        : fields_of({.outcome = Outcome::would_deadlock, .started = true}, nullptr));
  });
}

tickferry_result tickferry_ticket_poll(tickferry_ticket* ticket, tickferry_reply* reply) {
  return guarded([&] {
    const Output output{required(reply, "reply")};
    HeldTicket& held = tickets.at(ticket);
    const bool ready = detail::is_ready(*held.job);
    if (ready) output.write(held.collect());
    return ready;
  });
}

tickferry_result tickferry_ticket_time_left(tickferry_ticket* ticket, int64_t* time) {
  return guarded(time, "time", [&] { return detail::time_left(*tickets.at(ticket).job).count(); });
}

tickferry_result tickferry_ticket_cancel(tickferry_ticket* ticket) {
  return guarded([&] { return detail::cancel(*tickets.at(ticket).job); });
}

tickferry_result tickferry_ticket_then(tickferry_ticket* ticket, int32_t on_game_thread,
                                       void (*continuation)(void*, const tickferry_reply*), void* context,
                                       tickferry_free free_context) {
  Context kept{context, free_context};
  return guarded([&] {
    const HeldTicket& held = tickets.at(ticket);
    auto run = [continuation, job = detail::JobRef::share(*held.job), moved = std::move(kept)] {
      if (continuation == nullptr) return;
      const Reply<Payload> reply = reply_of(*job);
      const tickferry_reply fields = fields_of(reply);
      continuation(moved.get(), &fields);
    };
    return detail::follow(*held.job, detail::make_callable_job<void>(std::move(run)), on_game_thread != 0);
  });
}

tickferry_result tickferry_ticket_release(tickferry_ticket* ticket) {
  return guarded([&] { tickets.destroy(ticket); });
}
