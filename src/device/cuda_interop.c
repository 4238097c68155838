/* The parts that need no CUDA toolkit. cuda/download.c has the copies. */
#include "device/cuda_interop.h"

#include <dlfcn.h>

#if !SLAMD_HAS_CUDA
bool cuda_memory_check(const char *name, const void *address, error *error) {
    (void)address;
    return error_set(
        error, ERROR_INPUT,
        "%s is on a GPU, but this build has no CUDA code; copy it to the host, or build slamd with "
        "-DSLAMD_CUDA=ON",
        name);
}

bool cuda_download_all(const cuda_download *downloads, int count, error *error) {
    return count == 0 || cuda_memory_check(downloads->name, downloads->from, error);
}
#endif

cuda_context_guard cuda_context_guard_open(void) {
    cuda_context_guard guard = {0};
    if (SLAMD_HAS_CUDA)
        guard.driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (guard.driver) {
        *(void **)&guard.get_current = dlsym(guard.driver, "cuCtxGetCurrent");
        *(void **)&guard.set_current = dlsym(guard.driver, "cuCtxSetCurrent");
    }
    return guard;
}

void cuda_context_guard_close(const cuda_context_guard *guard) {
    if (guard->driver)
        dlclose(guard->driver);
}

/* The call fails while CUDA is not initialised, and then there is no context. */
void *cuda_context_save(const cuda_context_guard *guard) {
    void *context = NULL;
    return guard->get_current && guard->get_current(&context) == 0 ? context : NULL;
}

void cuda_context_restore(const cuda_context_guard *guard, void *context) {
    if (guard->set_current && cuda_context_save(guard) != context)
        guard->set_current(context);
}
