// Ordinary kernels, for clang without CUDA's headers.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define NOINLINE __device__ __attribute__((noinline))
#define KERNEL extern "C" __global__ void
// Unsigned, since the interpreter would count what an overflow does as a difference.
#define THREAD unsigned(__nvvm_read_ptx_sreg_tid_x())
#define INDEX (__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + THREAD)

struct View {
    int *data;
    short strides[3];
    bool is_flipped;
    long length;
};

KERNEL reads_a_struct(View view, int *out) {
    int at = view.strides[THREAD % 3u] * (view.is_flipped ? -1 : 1);
    if (at < view.length) out[INDEX] = view.data[at];
}

KERNEL changes_a_struct(View view, int *out) {
    view.strides[THREAD % 3u] += 5;
    out[INDEX] = view.strides[0] + view.strides[2];
}

KERNEL __attribute__((launch_bounds(64, 2))) reverses(const int *__restrict__ in, int *__restrict__ out) {
    __shared__ int tile[64];
    tile[THREAD] = in[INDEX];
    __syncthreads();
    out[INDEX] = tile[63 - THREAD];
}

extern __shared__ unsigned dynamic[];

KERNEL picks_a_space(unsigned *global, bool is_shared) {
    unsigned *chosen = is_shared ? dynamic : global;
    chosen[THREAD] += 1;
}

KERNEL sums_a_warp(const int *in, int *out) {
    int sum = in[INDEX];
    for (int step = 16; step > 0; step /= 2) sum += __nvvm_shfl_sync_down_i32(~0u, sum, step, 31);
    out[INDEX] = sum + __builtin_popcount(__nvvm_vote_ballot_sync(~0u, sum > 0));
}

__constant__ unsigned char weights[6] = {1, 2, 3, 250, 5};
__device__ long counter = -2;

KERNEL reads_variables(long *out) { out[INDEX] = weights[THREAD % 6u] * counter; }

KERNEL sorts(const unsigned char *in, unsigned char *out) {
    unsigned char own[5];
    for (int at = 0; at < 5; at++) {
        int to = at;
        for (; to > 0 && own[to - 1] > in[at]; to--) own[to] = own[to - 1];
        own[to] = in[at];
    }
    *out = own[THREAD % 5u];
}

KERNEL multiplies_widely(unsigned long a, unsigned long b, signed char shift, unsigned long *out) {
    unsigned __int128 product = (unsigned __int128)a * b >> (shift & 127);
    out[0] = product, out[1] = product >> 64;
}

KERNEL uses_assembly(unsigned *out, unsigned short narrow, unsigned long wide) {
    unsigned sum = *out, high;
    asm("{ .reg .b32 t; cvt.u32.u16 t, %2; add.u32 %0, %0, t; mov.b64 {t, %1}, %3; shl.b32 %0, %0, %4; }"
        : "+r"(sum), "=r"(high) : "h"(narrow), "l"(wide), "n"(3));
    out[0] = sum, out[1] = high;
}

struct Pair {
    int small, middle;
    long large;
};

NOINLINE Pair swapped(Pair pair, signed char more) { return {int(pair.large) ^ more, pair.small, pair.middle}; }
NOINLINE int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KERNEL calls(Pair *pairs, signed char more) {
    pairs[0] = swapped(pairs[1], more);
    pairs[2].large = fibonacci(more & 7);
}

// The rest pass the address of a local variable, or have atomics that `llc` weakens.
#ifndef COMPARED
struct Shape {
    __device__ virtual int area() const = 0;
};
struct Square : Shape {
    int side;
    __device__ int area() const override { return side * side; }
};
NOINLINE int measure(const Shape &shape) { return shape.area(); }

KERNEL calls_virtually(int *out) {
    Square square;
    square.side = *out;
    *out = measure(square);
}

extern "C" __device__ int printf(const char *, ...);

KERNEL prints(int number, float fraction) { printf("%d %f %s\n", number, fraction, "text"); }

KERNEL counts(unsigned *bins, float *total, const unsigned char *in) {
    __nvvm_atom_add_gen_i((int *)&bins[in[INDEX]], 1);
    __nvvm_atom_inc_gen_ui(bins, 9);
    __nvvm_atom_cta_max_gen_i((int *)bins, 9);
    __nvvm_atom_add_gen_f(total, __builtin_sqrtf(__nvvm_ldg_f(total + 1)) * 2 + 1);
    __nvvm_membar_gl();
}
#endif
