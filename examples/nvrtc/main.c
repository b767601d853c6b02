/* Compiles CUDA C++ to a cubin at run time, with ptx-opt in between: main SOURCE CUBIN [OPTION...]
 *
 * The PTX is assembled as a whole program, as NVRTC would. nvJitLink assembles it as one part of a program, which can
 * make it longer. Giving the PTX to cuModuleLoadData is a whole program too. */

#include <nvPTXCompiler.h>
#include <nvrtc.h>
#include <ptx_opt.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_SOURCE_BYTES (1 << 20)

static void require(int is_met, const char *what) {
    if (!is_met) {
        fprintf(stderr, "cannot %s\n", what);
        exit(1);
    }
}

static char *compile(const char *source, const char *name, size_t *size) {
    const char *options[] = {"--gpu-architecture=compute_90"};
    nvrtcProgram program;
    require(nvrtcCreateProgram(&program, source, name, 0, NULL, NULL) == NVRTC_SUCCESS, "start NVRTC");
    require(nvrtcCompileProgram(program, 1, options) == NVRTC_SUCCESS, "compile the source");
    nvrtcGetPTXSize(program, size);
    char *ptx = malloc(*size);
    require(ptx && nvrtcGetPTX(program, ptx) == NVRTC_SUCCESS, "get the PTX");
    nvrtcDestroyProgram(&program);
    return ptx;
}

static void *assemble(const char *ptx, size_t ptx_size, size_t *size) {
    const char *options[] = {"--gpu-name=sm_90"};
    nvPTXCompilerHandle compiler;
    require(nvPTXCompilerCreate(&compiler, ptx_size, ptx) == NVPTXCOMPILE_SUCCESS, "start the assembler");
    require(nvPTXCompilerCompile(compiler, 1, options) == NVPTXCOMPILE_SUCCESS, "assemble the PTX");
    nvPTXCompilerGetCompiledProgramSize(compiler, size);
    void *cubin = malloc(*size);
    require(cubin && nvPTXCompilerGetCompiledProgram(compiler, cubin) == NVPTXCOMPILE_SUCCESS, "get the cubin");
    nvPTXCompilerDestroy(&compiler);
    return cubin;
}

int main(int count, const char **arguments) {
    static char source[MOST_SOURCE_BYTES + 1];
    require(count >= 3, "run without a source file and a name for the cubin");
    FILE *input = fopen(arguments[1], "rb");
    require(input && fread(source, 1, MOST_SOURCE_BYTES, input) > 0 && feof(input), "read the source");
    fclose(input);

    size_t ptx_size, cubin_size;
    char *ptx = compile(source, arguments[1], &ptx_size);

    /* If this fails, the result has the original PTX, and its log says why. */
    ptx_opt_result *result = ptx_opt_optimize(ptx, ptx_size, arguments + 3, count - 3);
    fputs(ptx_opt_result_log(result), stderr);
    void *cubin = assemble(ptx_opt_result_ptx(result), ptx_opt_result_size(result), &cubin_size);
    ptx_opt_result_free(result);

    FILE *output = fopen(arguments[2], "wb");
    require(output && fwrite(cubin, 1, cubin_size, output) == cubin_size && fclose(output) == 0, "write the cubin");
    free(cubin);
    free(ptx);
    return 0;
}
