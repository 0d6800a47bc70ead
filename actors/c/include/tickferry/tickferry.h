/** @file
 * tickferry's C interface, in C99. It is described under @ref c. */

/** @defgroup c The C interface
 * These rules hold for every function of tickferry/tickferry.h.
 *
 * - A negative result is an error, and tickferry_error_message() then says why. No exception comes out.
 * - A pointer to an incomplete type is a checked handle: null, one of another type, or one that has been
 *   freed, is an error. Freeing a handle must not overlap another call with it. A comment names who frees
 *   each. At most 1,048,576 of each type can be live.
 * - "Game thread" means the one that drains the site. Another gets TICKFERRY_WRONG_THREAD.
 * - Bytes and text that you pass are copied, and those passed to a callback last until it returns. Text is
 *   UTF-8, and ends with a zero. Times are in nanoseconds.
 * - Fill a struct with zeros, and set `size` to its sizeof. Zero is each field's default, and null stands for
 *   all the defaults. Later releases add fields at the end, and values to enums. An earlier library
 *   refuses a struct only if it sets a field that the library lacks.
 * - A callback comes with a `context` and a `free_context`, which may be null. That is called exactly once,
 *   when the callback is no longer needed, even if the call that took it fails. The one exception is a
 *   context inside a struct whose `size` is wrong, which cannot be read.
 * - A callback fails by returning a negative result, such as tickferry_fail("why"). It must not leave by
 *   longjmp().
 */
#ifndef TICKFERRY_TICKFERRY_H
#define TICKFERRY_TICKFERRY_H

#include "c/bedrock.h"
#include "c/connections.h"
#include "c/endpoints.h"
#include "c/jobs.h"
#include "c/keys.h"
#include "c/listeners.h"
#include "c/operations.h"
#include "c/results.h"
#include "c/runtime.h"
#include "c/sites.h"
#include "c/transports.h"

#endif
