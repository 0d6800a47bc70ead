/** @file
 * Sites and their owners. Include tickferry/tickferry.h. */
#ifndef TICKFERRY_C_SITES_H
#define TICKFERRY_C_SITES_H

#include "results.h"

#ifdef __cplusplus
extern "C" {
#endif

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
  uint64_t keys;
  uint64_t key_bytes;
  uint64_t deferred; /**< Promises that handlers have kept and not answered. */
  uint64_t tasks;    /**< C++ coroutines that have not ended. */
  uint64_t tasks_failed;
  int64_t running_for;
  char running[264]; /**< The name of the job on the game thread now, or empty. */
} tickferry_site_stats;

/** A distribution since the site was made. Percentiles are rounded up, by at most a quarter. */
typedef struct tickferry_timing {
  int64_t p50;
  int64_t p99;
  int64_t max;
  int64_t total;
} tickferry_timing;

/** The runs of one handler, or of the posts with one name. */
typedef struct tickferry_handler_stats {
  size_t size;
  const char* name;
  uint64_t runs;
  tickferry_timing wait; /**< From submission to start. */
  tickferry_timing run;
} tickferry_handler_stats;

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
/** Any thread, but not during a drain or a close. Opens a closed site of your own again, as for a mod that is
 * loaded again. Whichever thread drains next is its game thread. An open site stays as it is. */
TICKFERRY_API tickferry_result tickferry_site_reopen(tickferry_site* site);
/** Any thread. Gives 1 on the game thread, and 0 on another. */
TICKFERRY_API tickferry_result tickferry_site_on_game_thread(tickferry_site* site);
/** Any thread. Gives 1 during a drain, and otherwise 0. */
TICKFERRY_API tickferry_result tickferry_site_is_draining(tickferry_site* site);
/** Any thread. */
TICKFERRY_API tickferry_result tickferry_site_get_stats(tickferry_site* site, tickferry_site_stats* stats);
/** Any thread. Calls `visit` for each handler and each name of posts, before it returns. */
TICKFERRY_API tickferry_result tickferry_site_visit_handler_stats(
    tickferry_site* site, void (*visit)(void* context, const tickferry_handler_stats* stats), void* context);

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

#ifdef __cplusplus
}
#endif

#endif
