/* The kernel of end_signal.h. */
static __global__ void show_end(unsigned *count, volatile unsigned *shown) {
    unsigned next = ++*count;
    __threadfence_system();
    *shown = next;
}

extern "C" const void *const end_signal_kernel = (const void *)show_end;
