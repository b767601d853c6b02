/* The edges of the C API. */

#undef NDEBUG
#include <assert.h>
#include <ptx_opt.h>
#include <stdio.h>
#include <string.h>

static const char PTX[] = ".version 8.0 .target sm_90\n"
                          ".func (.reg .b32 lane) f() { mov.u32 lane, %laneid; and.b32 lane, lane, 31; ret; }";

static void fails(const char *ptx, const char *option, ptx_opt_status status, const char *message) {
    ptx_opt_result *result = ptx_opt_optimize(ptx, strlen(ptx), &option, 1);
    assert(ptx_opt_result_status(result) == status && strstr(ptx_opt_result_log(result), message));
    assert(strcmp(ptx_opt_result_ptx(result), ptx) == 0);
    ptx_opt_result_free(result);
}

int main(void) {
    const char *options[] = {"--expect=k:param0 == 0", "--skip-unmatched", "--jobs=1"};
    ptx_opt_result *result = ptx_opt_optimize(PTX, sizeof PTX, options, 3);
    assert(ptx_opt_result_status(result) == PTX_OPT_SUCCESS && !*ptx_opt_result_log(result));
    assert(strlen(ptx_opt_result_ptx(result)) == ptx_opt_result_size(result));
    printf("%s\n%s\n", ptx_opt_version(), ptx_opt_result_ptx(result));
    ptx_opt_result_free(result);

    fails(".version 8.0\n  nonsense", "--name=a.ptx", PTX_OPT_BAD_PTX, "a.ptx:2:3: error: ");
    fails(PTX, options[0], PTX_OPT_BAD_OPTION, "no kernel matches");
    fails(PTX, "--jobs=0", PTX_OPT_BAD_OPTION, "positive");
    fails(PTX, "--novel", PTX_OPT_BAD_OPTION, "unknown option");
    fails(PTX, NULL, PTX_OPT_BAD_OPTION, "null");

    result = ptx_opt_optimize(NULL, 5, NULL, 0);
    assert(ptx_opt_result_status(result) == PTX_OPT_BAD_OPTION && ptx_opt_result_size(result) == 0);
    ptx_opt_result_free(result);
    ptx_opt_result_free(NULL);
    return 0;
}
