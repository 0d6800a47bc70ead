/** @file
 * Results, errors and what every other part needs. Include tickferry/tickferry.h. */
#ifndef TICKFERRY_C_RESULTS_H
#define TICKFERRY_C_RESULTS_H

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

/** The library's release, such as "0.3.0". Nobody frees it. */
TICKFERRY_API const char* tickferry_version(void);
/** Why this thread's last failed call failed, cut to 2 KiB. It lasts until the thread's next call. */
TICKFERRY_API const char* tickferry_error_message(void);
/** For a callback to return: sets this thread's message, and gives TICKFERRY_FAILED. */
TICKFERRY_API tickferry_result tickferry_fail(const char* message);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
