/* An optimizer for NVIDIA PTX. Link with -lptxopt. Every function may be called from several threads at once. */

#ifndef PTX_OPT_H
#define PTX_OPT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ptx_opt_result ptx_opt_result;

typedef enum ptx_opt_status {
    PTX_OPT_SUCCESS = 0,
    PTX_OPT_BAD_PTX = 1,
    /* An unknown option, a fact that cannot be read or matches nothing, or a null pointer. */
    PTX_OPT_BAD_OPTION = 2,
    /* A bug in the library. */
    PTX_OPT_INTERNAL_ERROR = 3
} ptx_opt_status;

/* Such as "0.1.0". Put it, with the options, in the key of any cache of results. */
const char *ptx_opt_version(void);

/* Optimizes the `size` bytes at `ptx`, which may end with a NUL, as NVRTC's do. It never returns null, and the
 * result must be given to ptx_opt_result_free. `options` has `option_count` strings, and may be null if that is 0:
 *
 *   --expect=FACT        a fact that holds in most launches; the kernel tests it, and runs a specialized copy
 *   --assume=FACT        a fact that holds in every launch; if it is false, the kernel may do anything
 *   --check-assumptions  trap if an assumed fact is false
 *   --skip-unmatched     a fact about no kernel of this module is no error
 *   --jobs=N             how many threads to use; by default, one per core
 *   --name=NAME          what to call the module in messages, and in the folder that PTX_OPT_LOG names
 */
ptx_opt_result *ptx_opt_optimize(const char *ptx, size_t size, const char *const *options, size_t option_count);

ptx_opt_status ptx_opt_result_status(const ptx_opt_result *result);

/* The optimized PTX, or after any failure the original, so a program can always go on with it. It ends with a NUL,
 * and lives as long as the result. */
const char *ptx_opt_result_ptx(const ptx_opt_result *result);

/* Without the NUL. */
size_t ptx_opt_result_size(const ptx_opt_result *result);

/* Lines of errors and warnings for people to read, or "". It lives as long as the result. */
const char *ptx_opt_result_log(const ptx_opt_result *result);

/* Null is allowed. */
void ptx_opt_result_free(ptx_opt_result *result);

#ifdef __cplusplus
}
#endif

#endif
