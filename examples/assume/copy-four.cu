// nvcc -ptx -arch=sm_90 copy-four.cu -o copy-four.ptx

// The two buffers may overlap.
extern "C" __global__ void copy_four(const float* from, float* to) {
    int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    for (int k = 0; k < 4; k++) to[i + k] = from[i + k];
}

// If they are one buffer, each load reads what the store before it wrote.
extern "C" __global__ void smear_four(const float* from, float* to) {
    int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    for (int k = 0; k < 4; k++) to[i + k + 1] = from[i + k];
}
