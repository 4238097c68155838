#include "compute/cpu/variants.h"

#include <stdio.h>
#include <string.h>
#include <uv.h>

#include "base/memory.h"

typedef struct cpu_variant {
    const char *name, *architecture;
    int vector_bits;
    bool (*is_supported)(void); /* NULL: always */
    void (*use)(cpu_kernels *kernels);
    bool is_missed; /* what follows it is far slower, so a processor that lacks it is told so */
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

/* Best first. */
static const cpu_variant variants[] = {
#ifdef __x86_64__
    {"avx512", "AVX-512", 512, has_avx512, cpu_kernels_use_avx512, false},
    {"avx2", "AVX2", 256, has_avx2, cpu_kernels_use_avx2, true},
#elif defined __aarch64__
    {"neon", "NEON", 128, NULL, cpu_kernels_use_neon, false},
#endif
    {"scalar", "plain C", 0, NULL, NULL, false},
};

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

void cpu_list(device_list *list) {
    char name[sizeof list->devices[0].name];
    processor_name(name, sizeof name);
    for (int i = 0; i < (int)COUNT_OF(variants); i++) {
        bool supported = !variants[i].is_supported || variants[i].is_supported();
        if (!supported && !variants[i].is_missed)
            continue;
        device_info *device = device_list_add(list, &cpu_backend, i);
        snprintf(device->selector, sizeof device->selector, "cpu:%s", variants[i].name);
        snprintf(device->architecture, sizeof device->architecture, "%s", variants[i].architecture);
        memcpy(device->name, name, sizeof name);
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

static cpu_kernels plain_kernels(void) {
    cpu_kernels kernels = {0};
    cpu_kernels_use_plain_pyramid(&kernels);
    cpu_kernels_use_plain_pairs(&kernels);
#if SLAMD_SURF
    cpu_kernels_use_plain_surf(&kernels);
#endif
    return kernels;
}

cpu_kernels cpu_kernels_of(const device_info *device) {
    cpu_kernels kernels = plain_kernels();
    if (variants[device->index].use)
        variants[device->index].use(&kernels);
    return kernels;
}

void cpu_match(device_info *device, const plan *plan) {
    cpu_kernels plain = plain_kernels(), own = cpu_kernels_of(device);
    bool surf = plan->outputs & OUTPUT_FEATURES;
    const struct {
        const char *name;
        bool used, improved;
    } kernels[] = {
        {"rectify", true, own.rectify != plain.rectify},
        {"convert", true, own.convert != plain.convert},
        {"reduce", plan->level_count > 1, own.reduce != plain.reduce},
        {"gradients", plan->has_gradients, own.gradients != plain.gradients},
        {"integral", surf, own.integrate != plain.integrate},
        {"detect", surf, own.detect != plain.detect},
        {"orient", surf && !plan->surf.upright, own.orient != plain.orient},
        {"sample", surf && !plan->surf.resampled, own.sample != plain.sample},
        {"resample", surf && plan->surf.resampled, own.resample != plain.resample},
        {"describe", surf, own.describe != plain.describe},
        {"stereo search", plan->outputs & OUTPUT_STEREO, own.search != plain.search},
        {"nearest", surf, own.nearest != plain.nearest},
        {"follow", plan->outputs & OUTPUT_TRACKING, own.follow != plain.follow},
        {"corners", plan->outputs & OUTPUT_TRACKING, own.corner != plain.corner},
    };
    device->kernel_count = 0;
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const char *variant = kernels[i].improved ? variants[device->index].name : "scalar";
        if (kernels[i].used)
            device_add_kernel(device, (kernel_choice){.kernel = kernels[i].name, .variant = variant});
    }
}
