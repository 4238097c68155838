#include "compute/devices.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "compute/backend.h"
#include "compute/self_test.h"

/* Best first. */
static const backend *const backends[] = {&cuda_backend, &cpu_backend};

device_info *device_list_add(device_list *list, const backend *backend, int index) {
    list->count = int_min(list->count + 1, DEVICE_MAX_COUNT);
    device_info *device = &list->devices[list->count - 1];
    *device = (device_info){.backend = backend, .index = index};
    snprintf(device->selector, sizeof device->selector, "%s", backend->name);
    return device;
}

void device_add_limit(device_info *device, const char *name, int64_t value) {
    if (device->limit_count < DEVICE_MAX_LIMITS)
        device->limits[device->limit_count++] = (device_limit){name, value};
}

void device_add_kernel(device_info *device, kernel_choice choice) {
    if (device->kernel_count < DEVICE_MAX_KERNELS)
        device->kernels[device->kernel_count++] = choice;
}

void device_reject(device_info *device, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(device->problem, sizeof device->problem, format, arguments);
    va_end(arguments);
}

char *device_describe(const device_info *device) {
    if (!device->name[0])
        return memory_print("%s", device->selector);
    return memory_print("%s (%s, %s)", device->selector, device->name, device->architecture);
}

/* `wanted` is what follows the colon: an index, an instruction set, or a part of the name. One digit is
 * always an index, so that cuda:1 never means an H100, while cuda:3090 is a name. */
static bool device_answers_to(const device_info *device, const char *wanted) {
    const char *own = strchr(device->selector, ':');
    if (!own || !wanted[0] || strcasecmp(own + 1, wanted) == 0)
        return true;
    bool is_index = isdigit((unsigned char)wanted[0]) && !wanted[1];
    return !is_index && strcasestr(device->name, wanted);
}

static void devices_keep(device_list *list, int first, const char *wanted) {
    int kept = first;
    for (int i = first; i < list->count; i++) {
        if (device_answers_to(&list->devices[i], wanted))
            memmove(&list->devices[kept++], &list->devices[i], sizeof(device_info));
    }
    list->count = kept;
}

bool devices_select(const char *selector, device_list *list, error *error) {
    bool automatic = strcasecmp(selector, "auto") == 0, known = false;
    size_t length = strcspn(selector, ":");
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        const backend *backend = backends[i];
        if (!automatic &&
            (strlen(backend->name) != length || strncasecmp(backend->name, selector, length) != 0))
            continue;
        int first = list->count;
        backend->list(list);
        devices_keep(list, first, selector[length] ? selector + length + 1 : "");
        known = true;
    }
    return known ||
           error_set(error, ERROR_CONFIG,
                     "unknown device '%s'; use auto, cuda, cuda:INDEX, cuda:NAME, cpu or cpu:VARIANT. "
                     "`slamd devices` lists what this machine has",
                     selector);
}

bool device_prove(device_info *device, const config *config) {
    error error;
    if (!device->problem[0] && !self_test_run(device, config, &error) && !device->problem[0])
        device_reject(device, "%s", error.message);
    return !device->problem[0];
}

device_list *devices_survey(const config *config) {
    device_list *list = memory_zeroed(1, sizeof *list);
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        backends[i]->list(list);
    for (int i = 0; i < list->count; i++)
        device_prove(&list->devices[i], config);
    return list;
}
