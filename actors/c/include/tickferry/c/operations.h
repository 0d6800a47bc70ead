/** @file
 * Operations and the inspector over HTTP. Include tickferry/tickferry.h. */
#ifndef TICKFERRY_C_OPERATIONS_H
#define TICKFERRY_C_OPERATIONS_H

#include "jobs.h"
#include "runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup c_operations Operations over HTTP
 * @ingroup c
 * Any thread. A library that was built without listeners gives TICKFERRY_INVALID_STATE.
 * @{ */

/** Serves `handler` as `POST /ops/NAME`, where the name is 1 to 64 letters, digits, `_` and `-`. It runs on
 * the game thread of `site`, which is named as for tickferry_runtime_site(). It gets well-formed JSON with no
 * zero at its end, and replies with JSON, now or later; an empty reply is `null`. It lasts as long as the
 * runtime, or until `owner`, which may be null, is revoked. */
TICKFERRY_API tickferry_result tickferry_runtime_expose(tickferry_runtime* runtime, const char* site,
                                                        tickferry_owner* owner, const char* name,
                                                        tickferry_handler handler, void* context,
                                                        tickferry_free free_context);

/** The inspector and the operations of a site that has no runtime. */
typedef struct tickferry_server tickferry_server;

/** Starts the listeners of the configuration's [inspector] and [operations] tables. The game may be draining
 * meanwhile. A configuration that asks for connections, or sets the site's limits, gives
 * TICKFERRY_BAD_CONFIG. A site has one server at a time. Free it with tickferry_server_destroy(), before the
 * site. */
TICKFERRY_API tickferry_result tickferry_site_serve(tickferry_site* site,
                                                    const tickferry_runtime_options* options,
                                                    tickferry_server** server);
/** Waits for another thread's drain to end, answers the operations that wait as closed, frees their contexts,
 * and joins its threads. The site stays open. A job or a handler may call this, but no other callback. */
TICKFERRY_API tickferry_result tickferry_server_destroy(tickferry_server* server);
/** As tickferry_runtime_expose(). */
TICKFERRY_API tickferry_result tickferry_server_expose(tickferry_server* server, tickferry_owner* owner,
                                                       const char* name, tickferry_handler handler,
                                                       void* context, tickferry_free free_context);
/** As tickferry_runtime_ports(). */
TICKFERRY_API tickferry_result tickferry_server_ports(tickferry_server* server, tickferry_ports* ports);
/** As tickferry_runtime_snapshot(). */
TICKFERRY_API tickferry_result tickferry_server_snapshot(tickferry_server* server, char** json);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
