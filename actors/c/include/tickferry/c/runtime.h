/** @file
 * The runtime. Include tickferry/tickferry.h. */
#ifndef TICKFERRY_C_RUNTIME_H
#define TICKFERRY_C_RUNTIME_H

#include "sites.h"

#ifdef __cplusplus
extern "C" {
#endif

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
/** The same, but as a handle that you free with tickferry_site_destroy(). Any thread may use it while the
 * runtime is destroyed, and afterwards, when the site is closed. */
TICKFERRY_API tickferry_result tickferry_runtime_share_site(tickferry_runtime* runtime, const char* name,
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

#ifdef __cplusplus
}
#endif

#endif
