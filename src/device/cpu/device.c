/* The CPU family: its devices and its memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/memory.h"
#include "device/cpu/variants.h"
#include "device/family.h"

typedef struct cpu_variant {
    const char *selector, *architecture;
    int vector_bits;
    bool (*is_supported)(void); /* NULL: always */
    bool is_missed;             /* what follows it is far slower, so a processor that lacks it is told so */
} cpu_variant;

#ifdef __x86_64__
/* The builtin also checks that the operating system saves these registers. */
static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2");
}

static bool has_avx512(void) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

/* Best first, and in the order of variants.h. */
static const cpu_variant variants[] = {
#ifdef __x86_64__
    {"cpu:avx512", "AVX-512", 512, has_avx512, false},
    {"cpu:avx2", "AVX2", 256, has_avx2, true},
#elif defined __aarch64__
    {"cpu:neon", "NEON", 128, NULL, false},
#endif
    {"cpu:scalar", "plain C", 0, NULL, false},
};

int cpu_best_variant(void) {
    int index = 0;
    while (variants[index].is_supported && !variants[index].is_supported())
        index++;
    return index;
}

/* Arm processors seldom have a name of their own, but a board's device tree has one, such as "NVIDIA Jetson
 * Nano Developer Kit". */
static bool board_name(char *name, size_t size) {
    FILE *file = fopen("/sys/firmware/devicetree/base/model", "re");
    if (!file)
        return false;
    bool found = fgets(name, (int)size, file) && name[0];
    fclose(file);
    return found;
}

static void processor_name(char *name, size_t size) {
    uv_cpu_info_t *cores;
    int count;
    if (board_name(name, size))
        return;
    uv_utsname_t system = {0};
    uv_os_uname(&system);
    snprintf(name, size, "%.32s processor", system.machine);
    if (uv_cpu_info(&cores, &count) != 0)
        return;
    if (count > 0 && cores[0].model && strcmp(cores[0].model, "unknown") != 0)
        snprintf(name, size, "%s", cores[0].model);
    uv_free_cpu_info(cores, count);
}

static void cpu_list(device_list *list) {
    char name[sizeof list->devices[0].name];
    processor_name(name, sizeof name);
    for (int i = 0; i < (int)COUNT_OF(variants); i++) {
        bool supported = !variants[i].is_supported || variants[i].is_supported();
        if (!supported && !variants[i].is_missed)
            continue;
        device_info *device = device_list_add(list, &cpu_family, i, variants[i].selector);
        snprintf(device->architecture, sizeof device->architecture, "%s", variants[i].architecture);
        memcpy(device->name, name, sizeof name);
        device->variant = strchr(variants[i].selector, ':') + 1;
        device->type = DEVICE_CPU;
        if (!supported)
            device_reject(
                device,
                "this processor has no %s, or a virtual machine hides it. cpu:scalar gives the same "
                "results, more slowly",
                variants[i].architecture);
        device_add_limit(device, "vector_bits", variants[i].vector_bits);
        device_add_limit(device, "memory_mib", (int64_t)(uv_get_total_memory() >> 20));
    }
}

static device_context *cpu_open(const device_info *device, const device_options *options, error *error) {
    (void)options, (void)error;
    device_context *context = memory_zeroed(1, sizeof *context);
    context->info = *device;
    return context;
}

static void cpu_close(device_context *context) {
    free(context);
}

/* The system zeroes it page by page, so pyramids that nobody subscribes to cost no resident memory. */
static bool cpu_allocate(device_context *context, memory_block *block, error *error) {
    (void)context;
    uint8_t *start = block->handle = calloc(1, block->bytes + BLOCK_ALIGNMENT);
    if (!start)
        return error_set(error, ERROR_DEVICE,
                         "that much is not free; close other programs, or lower pyramid.levels or threads");
    block->start = start + -(uintptr_t)start % BLOCK_ALIGNMENT;
    return true;
}

static void cpu_release(device_context *context, memory_block *block) {
    (void)context;
    free(block->handle);
}

const device_family cpu_family = {
    .name = "cpu",
    .access = HOST_ITSELF,
    .lanes_wanted = 2,
    .list = cpu_list,
    .open = cpu_open,
    .close = cpu_close,
    .allocate = cpu_allocate,
    .release = cpu_release,
};
