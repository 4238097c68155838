#include "compute/devices.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "compute/backend.h"
#include "compute/selector.h"
#include "compute/self_test.h"

/* selector.c has the order in which `auto` tries them. */
static const backend *const backends[] = {&cuda_backend, &opencl_backend, &cpu_backend};

device_info *device_list_add(device_list *list, const backend *backend, int index) {
    list->count = int_min(list->count + 1, DEVICE_MAX_COUNT);
    device_info *device = &list->devices[list->count - 1];
    *device = (device_info){
        .backend = backend, .index = index, .type = backend == &cpu_backend ? DEVICE_CPU : DEVICE_GPU};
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
    return memory_print("%s (%s, %s)", device->selector, device->name,
                        device->platform[0] ? device->platform : device->architecture);
}

const char *device_type_name(device_type type) {
    static const char *const names[] = {
        [DEVICE_GPU] = "gpu", [DEVICE_CPU] = "cpu", [DEVICE_ACCELERATOR] = "accelerator"};
    return names[type];
}

void devices_list(const char *family, device_list *list) {
    list->count = 0;
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        if (strcmp(backends[i]->name, family) == 0)
            backends[i]->list(list);
    }
    if (strcmp(family, "opencl") == 0)
        selectors_name_opencl(list);
}

static void devices_append(const selector *selector, device_list *list) {
    device_list *all = memory_zeroed(1, sizeof *all);
    devices_list(selector->family, all);
    selector_pick(selector, all, list);
    free(all);
}

bool devices_select(const char *text, device_list *list, error *error) {
    selector selectors[SELECTOR_MAX_STEPS];
    int count = selector_parse(text, selectors, error);
    for (int i = 0; i < count; i++)
        devices_append(&selectors[i], list);
    return count > 0;
}

bool device_prove(device_info *device, const config *config) {
    error error;
    if (!device->problem[0] && !self_test_run(device, config, &error) && !device->problem[0])
        device_reject(device, "%s", error.message);
    return !device->problem[0];
}

device_list *devices_survey(const config *config) {
    device_list *list = memory_zeroed(1, sizeof *list);
    error unused;
    devices_select("auto", list, &unused);
    for (int i = 0; i < list->count; i++)
        device_prove(&list->devices[i], config);
    return list;
}
