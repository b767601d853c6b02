// nvcc -ptx -arch=sm_90 strided-copy.cu -o strided-copy.ptx
// nvcc -ptx -arch=sm_90 strided-copy.cu -o strided-copy-recompiled.ptx -DCONSTANT_SHAPE
extern "C" __global__ void strided_copy(const float* from, float* to, long count,
                                        long size0, long size1, long size2,
                                        long stride0, long stride1, long stride2) {
#ifdef CONSTANT_SHAPE
    size0 = 128, size1 = 64, size2 = 32, stride0 = 2, stride1 = 512, stride2 = 65536;
#endif
    long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    long i0 = i % size0, i1 = i / size0 % size1, i2 = i / size0 / size1 % size2;
    to[i] = from[i0 * stride0 + i1 * stride1 + i2 * stride2];
}
