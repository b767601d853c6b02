// What clang adds for C++ and for debug information: classes, templates, comdats, scopes and records.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))

enum class Side : char { Left = -1, Right };

struct Cell {
    float weight;
    unsigned kind : 3, count : 9;
    __device__ float scaled(Side side) const { return weight * static_cast<int>(side) + count; }
};

template <class T, int N> __device__ T total(const T (&items)[N]) {
    T sum = 0;
#pragma unroll 1
    for (T item : items) sum += item;
    return sum;
}

__attribute__((constant)) float table[3] = {1.0f, 2.5f, 1e-40f};

__global__ void __attribute__((launch_bounds(128, 2))) spread(Cell cell, float *__restrict__ out, _Float16 bias) {
    __attribute__((shared)) float tile[128];
    int thread = __nvvm_read_ptx_sreg_tid_x();
    tile[thread] = cell.scaled(Side::Left) + total(table);
    __syncthreads();
    auto mirrored = [&] { return tile[127 - thread]; };
    out = static_cast<float *>(__builtin_assume_aligned(out, 16));
    out[thread] = mirrored() + bias;
}
