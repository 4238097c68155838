/* A real fault, after which the process cannot use CUDA again. */
static __global__ void write_through(int *pointer) {
    *pointer = 1;
}

/* Says nothing of the error, so that slamd has to meet it in its own next call. */
extern "C" void illegal_access_cause(int device) {
    cudaSetDevice(device);
    write_through<<<1, 1>>>(reinterpret_cast<int *>(16));
    cudaDeviceSynchronize();
}
