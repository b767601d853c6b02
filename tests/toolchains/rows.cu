#include <cstdint>

// The division is of 64 bits, although the indices are far smaller.
extern "C" __global__ void rows(const uint8_t *in, int64_t *out, int64_t width) {
    int64_t index = blockIdx.y * blockDim.x + threadIdx.x;
    out[index] = in[index / width] + index % width;
}
