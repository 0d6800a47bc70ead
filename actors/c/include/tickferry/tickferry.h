/** @file
 * tickferry's C interface, in C99. It is described under @ref c. */

/** @defgroup c The C interface
 * These rules hold for every function of tickferry/tickferry.h.
 *
 * - A negative result is an error, and tickferry_error_message() then says why. No exception comes out.
 * - A pointer to an incomplete type is a checked handle: null, one of another type, or one that has been
 *   freed, is an error. Freeing a handle must not overlap another call with it. A comment names who frees
 *   each.
 * - "Game thread" means the one that drains the site. Another gets TICKFERRY_WRONG_THREAD.
 * - Bytes and text that you pass are copied, and those passed to a callback last until it returns. Text is
 *   UTF-8, and ends with a zero. Times are in nanoseconds.
 * - Fill a struct with zeros, and set `size` to its sizeof. Zero is each field's default, and null stands for
 *   all the defaults. Later releases add fields at the end, and values to enums.
 * - A callback comes with a `context` and a `free_context`, which may be null. That is called exactly once,
 *   when the callback is no longer needed, even if the call that took it fails. The one exception is a
 *   context inside a struct whose `size` is wrong, which cannot be read.
 * - A callback fails by returning a negative result, such as tickferry_fail("why"). It must not leave by
 *   longjmp().
 */
#ifndef TICKFERRY_TICKFERRY_H
#define TICKFERRY_TICKFERRY_H

#include <stddef.h>
#include <stdint.h>

#ifndef TICKFERRY_API
#define TICKFERRY_API
#endif

/* For a result that can be a refusal, which nothing else would report. */
#if defined(__cplusplus) && __cplusplus >= 201703L
#define TICKFERRY_MUST_USE [[nodiscard]]
#elif defined(__GNUC__)
#define TICKFERRY_MUST_USE __attribute__((warn_unused_result))
#else
#define TICKFERRY_MUST_USE
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup c_results Results and errors
 * @ingroup c
 * Any thread.
 * @{ */

/** Zero or more for success, and negative for an error. */
typedef int32_t tickferry_result;
/** Values of a tickferry_result. */
enum {
  TICKFERRY_OK = 0,
  TICKFERRY_FAILED = -1, /**< The system refused, as with a port or a file; or a callback failed. */
  TICKFERRY_INVALID_ARGUMENT = -2,
  TICKFERRY_STALE_HANDLE = -3,
  TICKFERRY_WRONG_THREAD = -4,
  TICKFERRY_INVALID_STATE = -5, /**< The call is not allowed now. */
  TICKFERRY_BAD_CONFIG = -6,
  TICKFERRY_NO_MEMORY = -7,
  TICKFERRY_REFUSED = -8 /**< A job that was given no ticket will never run. */
};

/** As a timeout or a budget: no limit. */
#define TICKFERRY_FOREVER INT64_MAX
/** As a drain's budget: the site's own. */
#define TICKFERRY_DEFAULT_BUDGET (-1)

/** Frees a callback's context. */
typedef void (*tickferry_free)(void* context);

/** The library's release, such as "0.2.0". Nobody frees it. */
TICKFERRY_API const char* tickferry_version(void);
/** Why this thread's last failed call failed, cut to 2 KiB. It lasts until the thread's next call. */
TICKFERRY_API const char* tickferry_error_message(void);
/** For a callback to return: sets this thread's message, and gives TICKFERRY_FAILED. */
TICKFERRY_API tickferry_result tickferry_fail(const char* message);

/** @} */
/** @defgroup c_sites Sites
 * @ingroup c
 * Bounded queues of work for one game thread.
 * @{ */

/** A bounded queue of work for one game thread. */
typedef struct tickferry_site tickferry_site;

/** For a binding that wants an empty drain to make no call. While `attention` is 0, it adds one to
 * `empty_drains` instead of draining. Both are read and written atomically. Start with 1 and 0. */
typedef struct tickferry_gate {
  uint8_t attention;
  uint64_t empty_drains;
} tickferry_gate;

/** For tickferry_site_create(). */
typedef struct tickferry_site_options {
  size_t size;
  size_t capacity;       /**< Waiting jobs; by default 1,024. */
  size_t capacity_bytes; /**< Their sizes; by default 64 MiB. */
  int64_t budget;        /**< What a drain spends by default: 2 ms. */
  size_t max_keys;       /**< Idempotency keys remembered; by default a million. */
  int64_t key_lifetime;  /**< From the end of the key's job; by default ten minutes. */
  tickferry_gate* gate;  /**< It must outlive the site, and not move. */
  size_t max_key_bytes;  /**< The keys' sizes, with their messages and replies; by default 128 MiB. */
  size_t max_deferred;   /**< Promises that are not yet answered; by default 65,536. */
} tickferry_site_options;

/** What one drain did. */
typedef struct tickferry_drain_result {
  size_t size;
  int32_t reentered; /**< It was called from inside a drain, and ran nothing. */
  size_t peak;       /**< Jobs and batches that were waiting when the drain began. */
  size_t drained;    /**< Jobs run, and packets and events delivered. */
  size_t left;       /**< What waits for the next drain. */
} tickferry_drain_result;

/** A site's counters. */
typedef struct tickferry_site_stats {
  size_t size;
  uint64_t drain_calls; /**< Empty ones too. */
  uint64_t wrong_thread_drains;
  uint64_t drained;
  int64_t drain_time;
  uint64_t submitted;
  uint64_t replayed; /**< Retries that a key answered. */
  uint64_t depth;
  uint64_t depth_bytes;
  uint64_t peak_depth;
  int64_t oldest_wait;
  uint64_t outcomes[16]; /**< Submissions, by their first outcome. */
} tickferry_site_stats;

/** Any thread. Free it with tickferry_site_destroy(). A site starts no thread. */
TICKFERRY_API tickferry_result tickferry_site_create(const tickferry_site_options* options,
                                                     tickferry_site** site);
/** Any thread, but not during a drain. It closes the site, and calls the continuations that still wait
 * for a drain. Tickets, promises and owners stay usable. */
TICKFERRY_API tickferry_result tickferry_site_destroy(tickferry_site* site);
/** Game thread, which the first to drain becomes. Runs what was waiting, oldest first, until `budget` is
 * spent. `result` may be null. With no work waiting, the thread may go unchecked. */
TICKFERRY_API tickferry_result tickferry_site_drain(tickferry_site* site, int64_t budget,
                                                    tickferry_drain_result* result);
/** Any thread, which becomes the game thread. Once that has ended, no thread is, until this is called. */
TICKFERRY_API tickferry_result tickferry_site_bind(tickferry_site* site);
/** Any thread. `wake`, or none if null, is called on the thread that makes a drain necessary. */
TICKFERRY_API tickferry_result tickferry_site_on_wake(tickferry_site* site, void (*wake)(void* context),
                                                      void* context, tickferry_free free_context);
/** Any thread. Ends the tickets whose deadline has passed, as waiting, polling, posting, draining and a
 * runtime do too. `until_next`, which may be null, gets the time to the next deadline. */
TICKFERRY_API tickferry_result tickferry_site_expire(tickferry_site* site, int64_t* until_next);
/** Any thread. Ends waiting jobs as TICKFERRY_CLOSED, and refuses new ones. Gives how many never ran.
 * On the game thread, outside a drain, it then calls the continuations that wait for one. */
TICKFERRY_API tickferry_result tickferry_site_close(tickferry_site* site);
/** Any thread. Gives 1 on the game thread, and 0 on another. */
TICKFERRY_API tickferry_result tickferry_site_on_game_thread(tickferry_site* site);
/** Any thread. Gives 1 during a drain, and otherwise 0. */
TICKFERRY_API tickferry_result tickferry_site_is_draining(tickferry_site* site);
/** Any thread. */
TICKFERRY_API tickferry_result tickferry_site_get_stats(tickferry_site* site, tickferry_site_stats* stats);

/** @} */
/** @defgroup c_owners Owners
 * @ingroup c
 * A plugin's share of a site, which can be taken back at once. Any thread.
 * @{ */

/** A plugin's share of a site. */
typedef struct tickferry_owner tickferry_owner;

/** Free it with tickferry_owner_destroy(), which also revokes it. */
TICKFERRY_API tickferry_result tickferry_owner_create(tickferry_site* site, tickferry_owner** owner);
/** Cancels its waiting jobs, waits for its running ones, and frees the contexts given through it. Gives 1,
 * after which its code may be unloaded; or 0 from inside that code, where it cannot wait. */
TICKFERRY_MUST_USE
TICKFERRY_API tickferry_result tickferry_owner_revoke(tickferry_owner* owner);
/** Revokes it, and frees it. */
TICKFERRY_API tickferry_result tickferry_owner_destroy(tickferry_owner* owner);

/** @} */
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
/** @defgroup c_runtime The runtime
 * @ingroup c
 * The threads, and one endpoint for each site of its configuration. Any thread.
 * @{ */

/** Owns the threads and the endpoints. */
typedef struct tickferry_runtime tickferry_runtime;

/** The `level` of a log line. */
enum { TICKFERRY_LOG_DEBUG = 0, TICKFERRY_LOG_INFO = 1, TICKFERRY_LOG_WARNING = 2, TICKFERRY_LOG_ERROR = 3 };

/** For tickferry_runtime_create(). */
typedef struct tickferry_runtime_options {
  size_t size;
  const char* toml;  /**< The configuration's text. */
  const char* file;  /**< Its file, in place of `toml`. With neither, all is at its default. */
  const char* table; /**< Dotted: only this table of it. */
  /** Replaces standard error. Called on the log thread, or on the game thread if the runtime has none. */
  void (*log)(void* context, int32_t level, const char* line);
  void* context;
  tickferry_free free_context;
} tickferry_runtime_options;

/** The ports in use. 0: not listening. */
typedef struct tickferry_ports {
  size_t size;
  uint16_t inspector;
  uint16_t operations;
  uint16_t remote;
  uint16_t unused;
} tickferry_ports;

/** What tickferry_runtime_shutdown() left undone. */
typedef struct tickferry_shutdown_report {
  size_t size;
  size_t jobs_never_ran;
  size_t connections_closed;
  size_t connections_left; /**< They need their game thread, or are stuck. */
  size_t unsent_bytes;
  size_t unsent_open_batches;
  const char* stuck; /**< What still ran at the deadline, a line for each. It lasts as long as the runtime. */
} tickferry_shutdown_report;

/** Free it with tickferry_runtime_destroy(). */
TICKFERRY_API tickferry_result tickferry_runtime_create(const tickferry_runtime_options* options,
                                                        tickferry_runtime** runtime);
/** Sends what was flushed, and closes the sites and the connections, within `deadline`. Gives 1 if nothing
 * was left open or unsent, and otherwise 0. `report` may be null. A later drain delivers the close events. */
TICKFERRY_API tickferry_result tickferry_runtime_shutdown(tickferry_runtime* runtime, int64_t deadline,
                                                          tickferry_shutdown_report* report);
/** Shuts down unless that was done, joins every thread, and frees the handles of its sites, endpoints,
 * connections and groups. Not from one of its callbacks, nor while another thread uses those handles.
 * The callbacks and frees that are left for a game thread run here, so if they need that thread, call it
 * there. */
TICKFERRY_API tickferry_result tickferry_runtime_destroy(tickferry_runtime* runtime);
/** The site of that name or, if null, "main" or the only one. The runtime frees it. */
TICKFERRY_API tickferry_result tickferry_runtime_site(tickferry_runtime* runtime, const char* name,
                                                      tickferry_site** site);
/** Fills in the ports that its listeners use. */
TICKFERRY_API tickferry_result tickferry_runtime_ports(tickferry_runtime* runtime, tickferry_ports* ports);
/** Every site, loop and connection with its counters, as the inspector's JSON. It answers while the game
 * thread is stuck. Free the text with tickferry_text_free(). */
TICKFERRY_API tickferry_result tickferry_runtime_snapshot(tickferry_runtime* runtime, char** json);
/** Applies the limits, budgets and other live settings of a configuration, to open connections too. The three
 * arguments are as in tickferry_runtime_options. TICKFERRY_BAD_CONFIG, if it is invalid or differs in a key
 * that needs a restart, means that nothing has changed. */
TICKFERRY_API tickferry_result tickferry_runtime_reload(tickferry_runtime* runtime, const char* toml,
                                                        const char* file, const char* table);
/** Starts writing the packets of the connection with that id to trace files, which the snapshot's
 * `recordings` name. TICKFERRY_INVALID_STATE if `recording.directory` is not set, or the connection is not
 * open or is being recorded already. */
TICKFERRY_API tickferry_result tickferry_runtime_start_recording(tickferry_runtime* runtime,
                                                                 uint64_t connection);
/** Gives 1, or 0 if it was not being recorded. It does not wait for the files. */
TICKFERRY_API tickferry_result tickferry_runtime_stop_recording(tickferry_runtime* runtime,
                                                                uint64_t connection);
/** Frees text that a call of this interface gave. */
TICKFERRY_API void tickferry_text_free(char* text);

/** @} */
/** @defgroup c_keys Keys
 * @ingroup c
 * The keys of the secure handshake, and those that sign tokens. Any thread.
 * @{ */

/** A server's lasting key pair. */
typedef struct tickferry_identity tickferry_identity;
/** What a client knows its server by: an X25519 public key. It is no secret. */
typedef struct tickferry_public_key {
  uint8_t bytes[32];
} tickferry_public_key;

/** Makes a new one. Free any identity with tickferry_identity_destroy(). */
TICKFERRY_API tickferry_result tickferry_identity_generate(tickferry_identity** identity);
/** From a file of `tickferry keygen`. Anything else gives TICKFERRY_BAD_CONFIG. */
TICKFERRY_API tickferry_result tickferry_identity_load(const char* file, tickferry_identity** identity);
/** As tickferry_identity_load(), from that file's text. */
TICKFERRY_API tickferry_result tickferry_identity_parse(const char* text, tickferry_identity** identity);
/** Frees it. The connections that were opened with it go on. */
TICKFERRY_API tickferry_result tickferry_identity_destroy(tickferry_identity* identity);
/** The key that its clients need. */
TICKFERRY_API tickferry_result tickferry_identity_public_key(tickferry_identity* identity,
                                                             tickferry_public_key* key);
/** The text of its file, which holds the private key. Free it with tickferry_text_free(). */
TICKFERRY_API tickferry_result tickferry_identity_secret_text(tickferry_identity* identity, char** text);
/** From 64 hex digits. */
TICKFERRY_API tickferry_result tickferry_public_key_parse(const char* text, tickferry_public_key* key);
/** To 64 hex digits. Free the text with tickferry_text_free(). */
TICKFERRY_API tickferry_result tickferry_public_key_text(const tickferry_public_key* key, char** text);

/** What signs tokens: a shared secret for HS256, or a PEM private key for ES256. */
typedef struct tickferry_token_key tickferry_token_key;

/** For tickferry_token_key_issue(). */
typedef struct tickferry_token_options {
  size_t size;
  const char* subject;  /**< Who the player is. It must be set. */
  const char* audience; /**< That of the listener that it is for. It must be set. */
  int64_t lifetime;     /**< By default a minute. */
  const char* claims;   /**< Further ones, as a JSON object. */
} tickferry_token_options;

/** A file that holds no such key gives TICKFERRY_BAD_CONFIG. Free it with tickferry_token_key_destroy(). */
TICKFERRY_API tickferry_result tickferry_token_key_load(const char* file, tickferry_token_key** key);
/** As tickferry_token_key_load(), from that file's contents. */
TICKFERRY_API tickferry_result tickferry_token_key_parse(const void* contents, size_t size,
                                                         tickferry_token_key** key);
/** Wipes and frees it. Its tokens stay good. */
TICKFERRY_API tickferry_result tickferry_token_key_destroy(tickferry_token_key* key);
/** A JWT that lets one client in, once. Free it with tickferry_text_free(). */
TICKFERRY_API tickferry_result tickferry_token_key_issue(tickferry_token_key* key,
                                                         const tickferry_token_options* options,
                                                         char** token);

/** @} */
/** @defgroup c_transports Transports
 * @ingroup c
 * Each carries one connection's frames. Any thread.
 * @{ */

/** Carries one connection's frames. */
typedef struct tickferry_transport tickferry_transport;
/** A transport's way into its connection. No call on it blocks. One may run the site's wake callback. */
typedef struct tickferry_inlet tickferry_inlet;
/** One UDP socket that speaks ENet. */
typedef struct tickferry_enet tickferry_enet;

/** Values of `reliability`. */
enum {
  TICKFERRY_RELIABLE_ORDERED = 0,
  TICKFERRY_RELIABLE = 1,
  TICKFERRY_UNRELIABLE_SEQUENCED = 2,
  TICKFERRY_UNRELIABLE = 3
};

/** Your own transport. Only `send` or `send_on` is needed, and a callback that fails closes the connection.
 * They run on the game thread unless a flag allows a worker. No two overlap, except `receive` with those that
 * a worker calls. */
typedef struct tickferry_transport_callbacks {
  size_t size;
  void* context;
  tickferry_free free_context;
  int32_t worker_may_send; /**< A worker may call the sends, `flush`, `barrier`, `resume` and `close`. */
  int32_t worker_may_free;
  /** Once, before any frame is sent, unless the connection is refused. Free the inlet with
   * tickferry_inlet_release(), at any time. */
  tickferry_result (*start)(void* context, tickferry_inlet* inlet);
  /** Takes a copy without blocking, and gives 1; or gives 0, and calls tickferry_inlet_writable() later. */
  tickferry_result (*send)(void* context, const uint8_t* frame, size_t size, int32_t reliability);
  /** After each batch's frames. */
  tickferry_result (*flush)(void* context);
  /** Only if frames can pass one another: from now on, none may pass the reliable ones sent so far. */
  tickferry_result (*barrier)(void* context);
  /** Makes the transport polled. Gives 1 and a frame that lasts until the next call, or 0 if there is
   * none. */
  tickferry_result (*receive)(void* context, const uint8_t** frame, size_t* size);
  /** Lets a feed answer TICKFERRY_FEED_PAUSED, and is called when there is room again. */
  tickferry_result (*resume)(void* context);
  /** Once, after the last send. What was taken should still be delivered. */
  tickferry_result (*close)(void* context);
  /** Called in place of `send`, for channels that can pass one another. Order must hold within each. */
  tickferry_result (*send_on)(void* context, uint8_t channel, const uint8_t* frame, size_t size,
                              int32_t reliability);
  const char* address; /**< The peer's, such as "203.0.113.7:5000" or "[2001:db8::7]:5000". */
} tickferry_transport_callbacks;

/** Free a transport with tickferry_endpoint_open(), or else with tickferry_transport_destroy(). */
TICKFERRY_API tickferry_result tickferry_transport_create(const tickferry_transport_callbacks* callbacks,
                                                          tickferry_transport** transport);
/** Two transports joined in memory. */
TICKFERRY_API tickferry_result tickferry_transport_create_pair(tickferry_transport** first,
                                                               tickferry_transport** second);
/** Frees one that was not given to tickferry_endpoint_open(). */
TICKFERRY_API tickferry_result tickferry_transport_destroy(tickferry_transport* transport);

/** What tickferry_inlet_feed() gives. */
enum { TICKFERRY_FEED_ACCEPTED = 0, TICKFERRY_FEED_PAUSED = 1, TICKFERRY_FEED_CLOSED = 2 };

/** One whole frame. Gives a TICKFERRY_FEED value. */
TICKFERRY_MUST_USE
TICKFERRY_API tickferry_result tickferry_inlet_feed(tickferry_inlet* inlet, const void* frame, size_t size);
/** The other end has left or, with an `error`, the transport has failed. */
TICKFERRY_API tickferry_result tickferry_inlet_close(tickferry_inlet* inlet, const char* error);
/** The `send` callback is worth trying again. */
TICKFERRY_API tickferry_result tickferry_inlet_writable(tickferry_inlet* inlet);
/** Bytes that `send` took and the other end does not have yet. They count against the send limits. */
TICKFERRY_API tickferry_result tickferry_inlet_set_backlog(tickferry_inlet* inlet, size_t bytes);
/** For tickferry_connection_get_info(). `loss` is from 0 to 1. */
TICKFERRY_API tickferry_result tickferry_inlet_set_quality(tickferry_inlet* inlet, int64_t rtt, double loss);
/** Frees the handle, at any time. */
TICKFERRY_API tickferry_result tickferry_inlet_release(tickferry_inlet* inlet);

/** For tickferry_enet_create(). */
typedef struct tickferry_enet_options {
  size_t size;
  int32_t client_only;    /**< It takes no connections, and its port is any free one. */
  size_t max_connections; /**< By default 4,095, which is ENet's own limit. */
  size_t max_frame;       /**< By default 20 MiB. */
  int64_t timeout;        /**< For connecting, and for a silent peer; by default ten seconds. */
  size_t channels;        /**< 1 to 32; by default 4. A connection has the smaller number of its two ends. */
  /** Asked on the I/O thread about each new peer, so it must be quick. It gives 1; or 0, or a failure, to
   * refuse that peer. The context is freed with the host. */
  tickferry_result (*admit)(void* context, const char* address);
  void* context;
  tickferry_free free_context;
} tickferry_enet_options;

/** One UDP socket and its I/O thread. Addresses are numeric IPv4, and port 0 picks a free one. Free it with
 * tickferry_enet_destroy(). */
TICKFERRY_API tickferry_result tickferry_enet_create(const char* address, uint16_t port,
                                                     const tickferry_enet_options* options,
                                                     tickferry_enet** host);
/** Delivers what was sent for up to two seconds, and joins the thread. */
TICKFERRY_API tickferry_result tickferry_enet_destroy(tickferry_enet* host);
/** Gives the port. */
TICKFERRY_API tickferry_result tickferry_enet_port(tickferry_enet* host);
/** Gives 1 and the transport of a new peer, or 0. It does not block. */
TICKFERRY_API tickferry_result tickferry_enet_accept(tickferry_enet* host, tickferry_transport** transport);
/** Returns at once. If there is no answer, the connection ends with the cause "transport_error". */
TICKFERRY_API tickferry_result tickferry_enet_connect(tickferry_enet* host, const char* address,
                                                      uint16_t port, tickferry_transport** transport);

/** @} */
/** @defgroup c_endpoints Endpoints
 * @ingroup c
 * One game thread's connections. Game thread, where their callbacks run and are freed too.
 * @{ */

/** One game thread's connections. */
typedef struct tickferry_endpoint tickferry_endpoint;
/** One connection. The library frees it, once the close handler has returned or it has been moved. */
typedef struct tickferry_connection tickferry_connection;
/** A packet on its way through the hooks. It lasts until the hook returns, and only its type is checked. */
typedef struct tickferry_event tickferry_event;

/** Values of `direction`. */
enum { TICKFERRY_BOTH = 0, TICKFERRY_OUTBOUND = 1, TICKFERRY_INBOUND = 2 };

/** For tickferry_endpoint_open(). */
typedef struct tickferry_connection_options {
  size_t size;
  int32_t is_client; /**< The two ends of a native connection must differ. */
  const char* name;  /**< For logs and the inspector. */
  const char* pool;
  const char* format;       /**< Spelt as in the configuration, whose [codec] table is the default. */
  const char* compression;  /**< As for `format`. */
  const char* cipher;       /**< As for `format`. */
  const size_t* piece_size; /**< For "nethernet". 0: the transport cuts and joins. Null: as in [codec]. */
  /** For the server. It makes the connection secure: native, compressed, encrypted and activated, with no
   * further call. Packets that are sent meanwhile wait for the handshake. Null: as in [handshake]. */
  tickferry_identity* identity;
  /** For the client, with the same effect as `identity`. It implies `is_client`. */
  const tickferry_public_key* server_key;
} tickferry_connection_options;

/** Takes a received packet. If it fails, its connection closes with the cause "handler_error". */
typedef tickferry_result (*tickferry_packet_handler)(void* context, tickferry_connection* connection,
                                                     const uint8_t* packet, size_t size);
/** Sees a packet on its way. If it fails, its connection closes with the cause "handler_error". */
typedef tickferry_result (*tickferry_hook)(void* context, tickferry_connection* connection,
                                           const uint8_t* packet, size_t size, tickferry_event* event);
/** `cause` is a name such as "remote_close". tickferry_connection_get_info() has the code. */
typedef void (*tickferry_close_handler)(void* context, tickferry_connection* connection, const char* cause,
                                        const char* detail);
/** For tickferry_endpoint_on_writable(). */
typedef void (*tickferry_writable_handler)(void* context, tickferry_connection* connection);
/** `arrived` is 1 if the peer has the packet for its game, or 0 if that is not known. */
typedef void (*tickferry_receipt_handler)(void* context, tickferry_connection* connection, uint64_t tag,
                                          int32_t arrived);
/** For tickferry_endpoint_on_open() and tickferry_connection_move(). */
typedef tickferry_result (*tickferry_arrival_handler)(void* context, tickferry_connection* connection);

/** The caller becomes its game thread, until tickferry_site_bind() moves that. Names are as for a runtime's
 * sites. An endpoint has one handle at a time. The runtime frees it, unless tickferry_endpoint_release() does
 * so earlier. */
TICKFERRY_API tickferry_result tickferry_runtime_endpoint(tickferry_runtime* runtime, const char* name,
                                                          tickferry_endpoint** endpoint);
/** Not from one of its callbacks. Closes its connections, and frees them, its groups, its handlers and its
 * hooks. It also closes those on their way to it, and first waits for any call that is moving one there. */
TICKFERRY_API tickferry_result tickferry_endpoint_release(tickferry_endpoint* endpoint);
/** Frees `transport`, even if it fails. The codec runs on the game thread until
 * tickferry_connection_activate(). */
TICKFERRY_API tickferry_result tickferry_endpoint_open(tickferry_endpoint* endpoint,
                                                       tickferry_transport* transport,
                                                       const tickferry_connection_options* options,
                                                       tickferry_connection** connection);
/** As tickferry_site_drain(), but it first reads polled transports. */
TICKFERRY_API tickferry_result tickferry_endpoint_drain(tickferry_endpoint* endpoint, int64_t budget,
                                                        tickferry_drain_result* result);
/** Hands every open batch to its loop. Call it at the end of each tick. */
TICKFERRY_API tickferry_result tickferry_endpoint_flush(tickferry_endpoint* endpoint);

/** Replaces the last handler, and null clears it. A drain calls it for each connection that a listener
 * brings, before that one's first packet. If it fails, the connection closes with the cause "handler_error".
 */
TICKFERRY_API tickferry_result tickferry_endpoint_on_open(tickferry_endpoint* endpoint,
                                                          tickferry_arrival_handler handler, void* context,
                                                          tickferry_free free_context);
/** Replaces the last handler, and null clears it. With no packet handler, packets wait to be received. */
TICKFERRY_API tickferry_result tickferry_endpoint_on_packet(tickferry_endpoint* endpoint,
                                                            tickferry_packet_handler handler, void* context,
                                                            tickferry_free free_context);
/** Replaces the last handler, and null clears it. It is called once for each connection. */
TICKFERRY_API tickferry_result tickferry_endpoint_on_close(tickferry_endpoint* endpoint,
                                                           tickferry_close_handler handler, void* context,
                                                           tickferry_free free_context);
/** Replaces the last handler, and null clears it. It is called when a connection's congested channel is back
 * at its low watermark. */
TICKFERRY_API tickferry_result tickferry_endpoint_on_writable(tickferry_endpoint* endpoint,
                                                              tickferry_writable_handler handler,
                                                              void* context, tickferry_free free_context);
/** Replaces the last handler, and null clears it. It gets the verdicts on
 * tickferry_connection_send_tracked(). */
TICKFERRY_API tickferry_result tickferry_endpoint_on_receipt(tickferry_endpoint* endpoint,
                                                             tickferry_receipt_handler handler, void* context,
                                                             tickferry_free free_context);

/** For tickferry_endpoint_add_hook(). */
typedef struct tickferry_hook_options {
  size_t size;
  const uint16_t* types; /**< Only for these Bedrock packet ids or, in another format, first bytes. */
  size_t type_count;
  tickferry_owner* owner; /**< Revoking it removes the hook, and frees the context on that thread. */
} tickferry_hook_options;

/** `direction` is outbound or inbound. Hooks run in the order they were added. `id` may be null. */
TICKFERRY_API tickferry_result tickferry_endpoint_add_hook(tickferry_endpoint* endpoint, int32_t direction,
                                                           tickferry_hook hook, void* context,
                                                           tickferry_free free_context,
                                                           const tickferry_hook_options* options,
                                                           uint64_t* id);
/** Gives 1, or 0 if there is no such hook. */
TICKFERRY_API tickferry_result tickferry_endpoint_remove_hook(tickferry_endpoint* endpoint, uint64_t id);
/** Inside the hook. After a replacement, the bytes that the hook was given may be gone. */
TICKFERRY_API tickferry_result tickferry_event_replace(tickferry_event* event, const void* packet,
                                                       size_t size);
/** Inside the hook. The packet goes no further. */
TICKFERRY_API tickferry_result tickferry_event_cancel(tickferry_event* event);

/** @} */
/** @defgroup c_listeners Listeners
 * @ingroup c
 * Listening and connecting by URL, such as "quic://[::]:7777". What would be in the clear, unless `format`
 * or `cipher` asks for just that, gives TICKFERRY_INVALID_ARGUMENT.
 * @{ */

/** A handle to a listener, for any thread. The runtime owns the listener, and the handle may outlive both. */
typedef struct tickferry_listener tickferry_listener;

/** A bad link for tests: what one end of a QUIC connection does to its own datagrams, in each direction. */
typedef struct tickferry_link_simulation {
  size_t size;
  double loss;               /**< The share that is lost, from 0 to 1. */
  int64_t delay;             /**< One way, so the ping grows by twice this. */
  int64_t jitter;            /**< Each datagram waits up to this much more. */
  size_t rate;               /**< Bytes a second, with IP and UDP headers; by default no limit. */
  size_t queue;              /**< Bytes that may wait for that rate; by default 64 KiB. Any more are lost. */
  int64_t new_address_every; /**< A client takes a new port this often; by default never. */
  int32_t reorder;           /**< Whether jitter lets a datagram pass another. */
  int32_t policer; /**< Nothing waits for the rate, and `queue` is the burst that may pass at once. */
  uint32_t seed;   /**< By default 1. The same seed loses and delays the same datagrams, by their count. */
  uint32_t unused;
} tickferry_link_simulation;

/** For tickferry_endpoint_listen(). */
typedef struct tickferry_listen_options {
  size_t size;
  const char* name; /**< For tickferry_runtime_listener() and the inspector; by default its URL. */
  const char* pool;
  tickferry_identity* identity; /**< Makes each connection secure. Null: as in [handshake]. */
  const char* format;           /**< By default "native", or Bedrock's for its two schemes. */
  const char* cipher;           /**< For a game that has its own handshake, and activates each connection. */
  const char* certificate_file; /**< For wss://, quic:// and offers by HTTPS, as is the next. */
  const char* key_file;
  int64_t timeout; /**< For a peer that is connecting, or is silent; by default 10 s, or 30 s for quic://. */
  /** Asked on the I/O thread about each new peer, so it must be quick. It gives 1; or 0, or a failure, to
   * refuse that peer. The context is freed once the runtime and the listener's handles all are. */
  tickferry_result (*admit)(void* context, const char* address);
  void* context;
  tickferry_free free_context;
  const char* origins; /**< The web pages that may connect, with spaces between them, or "*". Null: any over
                          WebSocket, and no other origin over webrtc://. */
  int32_t text;        /**< For "raw" over WebSocket: a packet that is UTF-8 leaves as a text message. */
  uint32_t unused;
  /** For quic://, wss:// and webrtc://: only a peer with a token gets in. The file holds a shared secret for
   * HS256, or a PEM key for ES256. */
  const char* token_key_file;
  const char* audience; /**< What a token's `aud` must name. It goes with `token_key_file`. */
  const tickferry_link_simulation* simulate; /**< For quic://: a bad link to each peer. */
  /** For webrtc:// and nethernet:// behind NAT: the public addresses, with spaces between them. */
  const char* advertise;
  int32_t offline; /**< For nethernet://: admits players who are not signed in. */
  uint32_t also_unused;
} tickferry_listen_options;

/** For tickferry_endpoint_connect(). */
typedef struct tickferry_connect_options {
  size_t size;
  const char* name; /**< For logs and the inspector. */
  const char* pool;
  const tickferry_public_key* server_key; /**< Makes the connection secure. Null: as in [handshake]. */
  const char* format;                     /**< This and the next are as for a listener. */
  const char* cipher;
  const char* ca_file; /**< For wss://, and quic:// with no server_key; by default the system's. */
  int64_t timeout;     /**< For a lookup, for connecting, and for silence; by default as for a listener. */
  int32_t text;        /**< As for a listener. */
  uint32_t unused;
  const char* token; /**< For quic:// and wss://, which send it only once they have checked the server. */
  const tickferry_link_simulation* simulate; /**< For quic://. Null: as in [simulate]. */
} tickferry_connect_options;

/** Game thread. Takes connections until the runtime shuts down; port 0 picks a free one. While nobody holds
 * the endpoint, a drain closes them. `listener` may be null; if not, free it with
 * tickferry_listener_release(). */
TICKFERRY_API tickferry_result tickferry_endpoint_listen(tickferry_endpoint* endpoint, const char* url,
                                                         const tickferry_listen_options* options,
                                                         tickferry_listener** listener);
/** Game thread. It never blocks, and packets may be sent at once. If the name is unknown, or the server
 * refuses or does not answer, the connection ends with the cause "transport_error". */
TICKFERRY_API tickferry_result tickferry_endpoint_connect(tickferry_endpoint* endpoint, const char* url,
                                                          const tickferry_connect_options* options,
                                                          tickferry_connection** connection);
/** The listener of that name, such as one of [listeners]. Free it with tickferry_listener_release(). */
TICKFERRY_API tickferry_result tickferry_runtime_listener(tickferry_runtime* runtime, const char* name,
                                                          tickferry_listener** listener);
/** Gives the port in use. */
TICKFERRY_API tickferry_result tickferry_listener_port(tickferry_listener* listener);
/** New peers are refused from now on, and those that have connected stay. */
TICKFERRY_API tickferry_result tickferry_listener_stop_accepting(tickferry_listener* listener);
/** Undoes that. After a shutdown it does nothing. */
TICKFERRY_API tickferry_result tickferry_listener_start_accepting(tickferry_listener* listener);
/** For raknet://: what a client's list of servers is told. */
TICKFERRY_API tickferry_result tickferry_listener_set_status(tickferry_listener* listener, const char* text);
/** Frees the handle. The listener goes on. */
TICKFERRY_API tickferry_result tickferry_listener_release(tickferry_listener* listener);

/** @} */
/** @defgroup c_connections Connections
 * @ingroup c
 * Game thread. Sends, switches, flushes and the close take effect in the order of their calls.
 * @{ */

/** What tickferry_connection_send() gives. */
enum {
  TICKFERRY_SEND_QUEUED = 0,
  TICKFERRY_SEND_CONGESTED = 1, /**< Queued; send less on that channel until the writable handler runs. */
  TICKFERRY_SEND_CANCELLED = 2, /**< By a hook. */
  TICKFERRY_SEND_FULL = 3,
  TICKFERRY_SEND_TOO_LARGE = 4,
  TICKFERRY_SEND_CLOSED = 5
};

/** How to send a packet. Bedrock's ciphers and "aes-gcm" ignore `reliability` and `channel`. */
typedef struct tickferry_send_options {
  size_t size;
  int32_t reliability;
  int32_t incompressible;
  size_t channel; /**< Below `limits.channels`. Order holds within one, and none waits for another. */
} tickferry_send_options;

/** What one peer may send in a second. 0 is no limit, and null leaves that one as it was. */
typedef struct tickferry_rate_limits {
  size_t size;
  const size_t* packet_rate;
  const size_t* byte_rate;
} tickferry_rate_limits;

/** About the peer and the link. What the transport does not supply is empty or zero. */
typedef struct tickferry_connection_info {
  size_t size;
  const char* address;    /**< The peer's. Never null. It lasts as long as the handle. */
  int64_t rtt;            /**< The round trip, smoothed. */
  double loss;            /**< From 0 to 1: the share of recent reliable datagrams that were sent again. */
  uint64_t stale_packets; /**< Unreliable ones that were dropped here, under congestion. */
  uint32_t close_code;    /**< In the close handler: this end's code or, for "remote_close", the peer's. */
  uint32_t unused;
  uint64_t send_rate;  /**< Bytes a second that the link to the peer has been found to carry. */
  uint64_t sent_bytes; /**< All that was sent to the peer, with resends and IP headers. */
  int64_t since_heard; /**< How long the peer has been silent. */
} tickferry_connection_info;

/** What a peer's token says. No text is null, and each lasts as long as the connection's handle. */
typedef struct tickferry_claims {
  size_t size;
  const char* subject; /**< `sub`: who the player is. */
  size_t subject_size; /**< Its bytes, without the zero at its end. JSON lets it hold other zeros. */
  const char* id;      /**< `jti` */
  int64_t expires;     /**< `exp`, in seconds since 1970. */
  const char* json;    /**< All of its claims, the issuer's own too, as a JSON object. */
} tickferry_claims;

/** For tickferry_connection_close_with(). */
typedef struct tickferry_close_options {
  size_t size;
  const char* detail;
  int64_t linger;          /**< How long to wait for the peer to leave, after the last send. */
  uint32_t code;           /**< The game's own. */
  int32_t discard_backlog; /**< For a kick: what is queued is dropped, and there is no linger. */
} tickferry_close_options;

/** About a received packet. */
typedef struct tickferry_packet_info {
  size_t size;
  uint32_t type;    /**< A Bedrock packet's id or, in another format, its first byte. */
  uint32_t channel; /**< 0 if neither the transport nor the cipher carries channels. */
} tickferry_packet_info;

/** How to compress. Zero keeps what was last set for sending, or else what the connection was opened with. */
typedef struct tickferry_compression_options {
  size_t size;
  const char* algorithm; /**< Spelt as in the configuration. */
  size_t threshold;      /**< A smaller batch is sent plain. */
  int32_t level;
  int32_t no_id_byte; /**< For Bedrock before protocol 649. */
} tickferry_compression_options;

/** Copies a packet of at least one byte into the open batch. Gives a TICKFERRY_SEND value. */
TICKFERRY_MUST_USE
TICKFERRY_API tickferry_result tickferry_connection_send(tickferry_connection* connection, const void* packet,
                                                         size_t size, const tickferry_send_options* options);
/** The same, in a frame of its own; here, null `options` send it as TICKFERRY_UNRELIABLE. If it is queued,
 * the receipt handler gets `tag` once, before the close handler. Only over QUIC is it known to arrive. */
TICKFERRY_MUST_USE
TICKFERRY_API tickferry_result tickferry_connection_send_tracked(tickferry_connection* connection,
                                                                 uint64_t tag, const void* packet,
                                                                 size_t size,
                                                                 const tickferry_send_options* options);
/** The bytes that wait to be sent on that channel, which its watermarks apply to. */
TICKFERRY_API tickferry_result tickferry_connection_backlog(tickferry_connection* connection, size_t channel,
                                                            size_t* bytes);
/** A channel's backlog goes before those of lower priority, and equal ones take turns. All begin at 0. */
TICKFERRY_API tickferry_result tickferry_connection_set_priority(tickferry_connection* connection,
                                                                 size_t channel, int32_t priority);
/** Sends the open batch now. Gives 1, or 0 if the connection is closing. After 1, `done`, which may be null,
 * is called once with whether the transport took the bytes: in a later drain, or else when the runtime is
 * destroyed. */
TICKFERRY_API tickferry_result tickferry_connection_flush(tickferry_connection* connection,
                                                          void (*done)(void* context, int32_t sent),
                                                          void* context, tickferry_free free_context);
/** With no packet handler: gives 1 and a packet that lasts until the next receive or drain, or 0. */
TICKFERRY_API tickferry_result tickferry_connection_receive(tickferry_connection* connection,
                                                            const uint8_t** packet, size_t* size);
/** About the packet that the packet handler has in hand, or that tickferry_connection_receive() has just
 * given. TICKFERRY_INVALID_STATE if the endpoint's last packet was not this connection's. */
TICKFERRY_API tickferry_result tickferry_connection_get_packet_info(tickferry_connection* connection,
                                                                    tickferry_packet_info* info);
/** Outbound, a switch follows the packets sent before it. Inbound, it is refused after activation. */
TICKFERRY_API tickferry_result tickferry_connection_enable_compression(
    tickferry_connection* connection, int32_t direction, const tickferry_compression_options* options);
/** `key` is 32 bytes. A direction can be given one only once. */
TICKFERRY_API tickferry_result tickferry_connection_enable_encryption(tickferry_connection* connection,
                                                                      int32_t direction, const uint8_t* key);
/** While input is held no packet is delivered, and before activation no frame is decoded. */
TICKFERRY_API tickferry_result tickferry_connection_hold_input(tickferry_connection* connection,
                                                               int32_t held);
/** Ends the handshake: the codec moves off the game thread, and the general limits apply. */
TICKFERRY_API tickferry_result tickferry_connection_activate(tickferry_connection* connection);
/** Replaces the name that logs and the inspector show. It is cut at 64 bytes. */
TICKFERRY_API tickferry_result tickferry_connection_set_name(tickferry_connection* connection,
                                                             const char* name);
/** In place of the [limits] table's, for the frames that are decoded from now on. */
TICKFERRY_API tickferry_result tickferry_connection_set_rate_limits(tickferry_connection* connection,
                                                                    const tickferry_rate_limits* limits);
/** Not from a hook or a transport. Hands the connection to another site of its runtime, whose endpoint must
 * have a handle. It gives 1, takes the connection out of its groups and frees this handle; or gives 0, and
 * changes nothing, if this end has closed it or the runtime is shutting down. After 1, a drain of that site
 * calls `arrived`, which may be null, with a new handle, before the packets that follow the one in hand. If
 * it fails, the connection closes with the cause "handler_error". If that endpoint is freed first, the
 * connection is closed and `arrived` is not called. The context is freed on the thread that does either. */
TICKFERRY_API tickferry_result tickferry_connection_move(tickferry_connection* connection, const char* site,
                                                         tickferry_arrival_handler arrived, void* context,
                                                         tickferry_free free_context);
/** Sends what is queued, waits up to `linger` for the peer to leave, and closes. `detail` may be null. */
TICKFERRY_API tickferry_result tickferry_connection_close(tickferry_connection* connection,
                                                          const char* detail, int64_t linger);
/** The same, with the game's own code. Over QUIC or WebSocket, or under a native cipher but "aes-gcm", the
 * peer gets it, and the beginning of `detail`. */
TICKFERRY_API tickferry_result tickferry_connection_close_with_code(tickferry_connection* connection,
                                                                    uint32_t code, const char* detail,
                                                                    int64_t linger);
/** The same, with all that a close can be told. */
TICKFERRY_API tickferry_result tickferry_connection_close_with(tickferry_connection* connection,
                                                               const tickferry_close_options* options);
/** Hands a QUIC client to the listener at `url`, where it shows `token`, which may be null. It first gets
 * what is queued, all that it has sent here is still delivered, and the close handler follows. Gives 1; or 0,
 * and changes nothing, if the connection is closing or is not a server's over QUIC. */
TICKFERRY_MUST_USE
TICKFERRY_API tickferry_result tickferry_connection_redirect(tickferry_connection* connection,
                                                             const char* url, const char* token);
/** Closes without waiting for the transport, and drops the open batch. */
TICKFERRY_API tickferry_result tickferry_connection_abort(tickferry_connection* connection,
                                                          const char* detail);
/** Gives 1 or 0. */
TICKFERRY_API tickferry_result tickferry_connection_is_open(tickferry_connection* connection);
/** Its id in logs and snapshots: never 0, and never reused within a runtime. */
TICKFERRY_API tickferry_result tickferry_connection_id(tickferry_connection* connection, uint64_t* id);
/** Fills in the peer's address, the link's quality and the close code. */
TICKFERRY_API tickferry_result tickferry_connection_get_info(tickferry_connection* connection,
                                                             tickferry_connection_info* info);
/** Gives 1, or 0 and empty claims if the peer has shown no token. */
TICKFERRY_API tickferry_result tickferry_connection_get_claims(tickferry_connection* connection,
                                                               tickferry_claims* claims);

/** @} */
/** @defgroup c_groups Groups
 * @ingroup c
 * Sets of one endpoint's connections, which leave when they close. Game thread.
 * @{ */

/** A set of one endpoint's connections. */
typedef struct tickferry_group tickferry_group;

/** It is freed with its endpoint, unless tickferry_group_destroy() does so earlier. */
TICKFERRY_API tickferry_result tickferry_group_create(tickferry_endpoint* endpoint, tickferry_group** group);
/** Frees it. Its members stay open. */
TICKFERRY_API tickferry_result tickferry_group_destroy(tickferry_group* group);
/** Gives 1, or 0 if nothing changed. */
TICKFERRY_API tickferry_result tickferry_group_add(tickferry_group* group, tickferry_connection* connection);
/** Gives 1, or 0 if it is no member. */
TICKFERRY_API tickferry_result tickferry_group_remove(tickferry_group* group,
                                                      tickferry_connection* connection);
/** Gives the number of members. */
TICKFERRY_API tickferry_result tickferry_group_size(tickferry_group* group);
/** A send to each member, for the price of one copy. Gives for how many it was queued. */
TICKFERRY_API tickferry_result tickferry_group_send(tickferry_group* group, const void* packet, size_t size,
                                                    const tickferry_send_options* options);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
