/** @file
 * Jobs, handlers and tickets. Include tickferry/tickferry.h. */
#ifndef TICKFERRY_C_JOBS_H
#define TICKFERRY_C_JOBS_H

#include "sites.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup c_jobs Jobs, handlers and tickets
 * @ingroup c
 * Any thread. Their contexts are freed on any thread.
 * @{ */

/** The caller's end of one job. */
typedef struct tickferry_ticket tickferry_ticket;
/** A reply that a handler gives later. */
typedef struct tickferry_promise tickferry_promise;
/** One run of a job or a handler. It lasts until that callback returns, and only its type is checked. */
typedef struct tickferry_call tickferry_call;

/** How a job ended. */
enum {
  TICKFERRY_DONE = 0,
  TICKFERRY_JOB_FAILED = 1,
  TICKFERRY_FULL = 2, /**< The site was at a limit. */
  TICKFERRY_CLOSED = 3,
  TICKFERRY_CANCELLED = 4,      /**< By its ticket, or with its owner. */
  TICKFERRY_TIMED_OUT = 5,      /**< The deadline came before it started. */
  TICKFERRY_STILL_RUNNING = 6,  /**< The deadline came after it started. Its result can be collected later. */
  TICKFERRY_WOULD_DEADLOCK = 7, /**< The game thread waited on its own site. */
  TICKFERRY_NO_HANDLER = 8,
  TICKFERRY_DROPPED = 9 /**< Its promise was released unanswered, or its reply went with a revoked owner. */
};

/** What became of a job. Its pointers last until the ticket is released, or the continuation returns. */
typedef struct tickferry_reply {
  size_t size;
  int32_t outcome;
  int32_t started;   /**< 0: the job never ran, and never will. */
  int32_t has_data;  /**< 1 if it is done, and otherwise 0. */
  const char* error; /**< Why it failed, or which limit was met. Never null. */
  const uint8_t* data;
  size_t data_size;
} tickferry_reply;

/** For tickferry_post() and tickferry_request(). */
typedef struct tickferry_request_options {
  size_t size;
  tickferry_owner* owner;
  size_t extra_bytes; /**< Memory that the context holds, to count against `capacity_bytes`. */
  /** For a request: a retry with this key, of 1 to 256 bytes, gets the first attempt. With other bytes it
   * is TICKFERRY_INVALID_ARGUMENT. */
  const char* key;
  uint64_t fingerprint; /**< A number that such a retry must repeat too. */
  /** For a post: labels the job in the counters and the inspector. A site keeps its first 256 names. */
  const char* name;
} tickferry_request_options;

/** A posted job. It runs on the game thread. With no other answer, success is an empty reply. */
typedef tickferry_result (*tickferry_job)(void* context, tickferry_call* call);
/** Answers a request on the game thread. With no other answer, success is an empty reply. */
typedef tickferry_result (*tickferry_handler)(void* context, const uint8_t* data, size_t size,
                                              tickferry_call* call);

/** Runs `job` in a later drain, unless it has not started within `timeout`. A refusal is the ticket's
 * outcome, and no error. Free the ticket with tickferry_ticket_release(), or pass null for none. With
 * none, a refusal is TICKFERRY_REFUSED. */
TICKFERRY_API tickferry_result tickferry_post(tickferry_site* site, tickferry_job job, void* context,
                                              tickferry_free free_context, int64_t timeout,
                                              const tickferry_request_options* options,
                                              tickferry_ticket** ticket);
/** Registers the one handler for `name`, of 1 to 256 bytes. It lasts as long as `owner` or, if null, the
 * site. */
TICKFERRY_API tickferry_result tickferry_handle(tickferry_site* site, tickferry_owner* owner,
                                                const char* name, tickferry_handler handler, void* context,
                                                tickferry_free free_context);
/** As tickferry_post(), but gives these bytes to the handler for `name`. */
TICKFERRY_API tickferry_result tickferry_request(tickferry_site* site, const char* name, const void* data,
                                                 size_t size, int64_t timeout,
                                                 const tickferry_request_options* options,
                                                 tickferry_ticket** ticket);

/** Inside the callback. The reply is given when that returns with success. */
TICKFERRY_API tickferry_result tickferry_call_reply(tickferry_call* call, const void* data, size_t size);
/** Inside a handler, once: it will answer later. Free the promise with tickferry_promise_release(). */
TICKFERRY_API tickferry_result tickferry_call_defer(tickferry_call* call, tickferry_promise** promise);
/** One thread at a time. Gives 1, or 0 if the job has ended already. */
TICKFERRY_API tickferry_result tickferry_promise_fulfil(tickferry_promise* promise, const void* data,
                                                        size_t size);
/** As tickferry_promise_fulfil(), but the outcome is TICKFERRY_JOB_FAILED, with this text. */
TICKFERRY_API tickferry_result tickferry_promise_fail(tickferry_promise* promise, const char* error);
/** If it was not answered, the outcome is TICKFERRY_DROPPED. */
TICKFERRY_API tickferry_result tickferry_promise_release(tickferry_promise* promise);

/** Blocks until the job ends or its deadline comes. A job that has started gets at least `patience` from
 * now. */
TICKFERRY_API tickferry_result tickferry_ticket_wait(tickferry_ticket* ticket, int64_t patience,
                                                     tickferry_reply* reply);
/** Gives 1 and the reply, or 0 if a wait would block. */
TICKFERRY_API tickferry_result tickferry_ticket_poll(tickferry_ticket* ticket, tickferry_reply* reply);
/** The time until its deadline, or TICKFERRY_FOREVER. A host that polls should do so again by then. */
TICKFERRY_API tickferry_result tickferry_ticket_time_left(tickferry_ticket* ticket, int64_t* time);
/** Gives 1 if this call ended the job before it started, and otherwise 0. */
TICKFERRY_API tickferry_result tickferry_ticket_cancel(tickferry_ticket* ticket);
/** Calls `continuation` once, on the thread that completes the ticket, where it must not block; or in a later
 * drain, with `on_game_thread`, unless closing or destroying the site calls it first. It is not called if the
 * job's owner is revoked first. Gives 1, or 0 if it was refused: that owner is revoked or, with
 * `on_game_thread`, the site is closed or too many wait.
 * A null `continuation` leaves the reply in the ticket, and the freeing of the context is then the signal.
 * A revocation frees it at once, which can be before a running job has ended. */
TICKFERRY_MUST_USE
TICKFERRY_API tickferry_result tickferry_ticket_then(tickferry_ticket* ticket, int32_t on_game_thread,
                                                     void (*continuation)(void* context,
                                                                          const tickferry_reply* reply),
                                                     void* context, tickferry_free free_context);
/** This does not cancel the job. */
TICKFERRY_API tickferry_result tickferry_ticket_release(tickferry_ticket* ticket);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
