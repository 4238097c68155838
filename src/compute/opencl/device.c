#include "compute/opencl/device.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { MAX_PLATFORMS = 16, MAX_TEXT = 1024 };

/* Mesa's older driver stops at OpenCL 1.1, and its newer one shows no GPU until it is told to. */
#define MESA_HINT "With Mesa, set RUSTICL_ENABLE=radeonsi for AMD or RUSTICL_ENABLE=iris for Intel"

static struct {
    bool is_known;
    error absence; /* why there is none */
    int count;
    opencl_device *devices;
} found;

/* Vendors pad their names with spaces. */
static void text_store(const char *text, char *stored, size_t size) {
    text += strspn(text, " ");
    size_t length = strnlen(text, size - 1);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    snprintf(stored, size, "%.*s", (int)length, text);
}

static bool device_ask(const opencl_device *device, cl_device_info what, void *value, size_t size,
                       error *error) {
    return OPENCL_CALL(clGetDeviceInfo(device->id, what, size, value, NULL), error);
}

static bool device_read_names(opencl_device *device, error *error) {
    char platform[MAX_TEXT], name[MAX_TEXT], driver[MAX_TEXT], version[MAX_TEXT];
    cl_device_type type = 0;
    if (!OPENCL_CALL(clGetPlatformInfo(device->platform, CL_PLATFORM_NAME, MAX_TEXT, platform, NULL),
                     error) ||
        !device_ask(device, CL_DEVICE_NAME, name, MAX_TEXT, error) ||
        !device_ask(device, CL_DRIVER_VERSION, driver, MAX_TEXT, error) ||
        !device_ask(device, CL_DEVICE_VERSION, version, MAX_TEXT, error) ||
        !device_ask(device, CL_DEVICE_TYPE, &type, sizeof type, error))
        return false;
    device_info *info = &device->info;
    text_store(platform, info->platform, sizeof info->platform);
    text_store(name, info->name, sizeof info->name);
    text_store(driver, info->version, sizeof info->version);
    info->type = type & CL_DEVICE_TYPE_GPU   ? DEVICE_GPU
                 : type & CL_DEVICE_TYPE_CPU ? DEVICE_CPU
                                             : DEVICE_ACCELERATOR;
    /* It reads "OpenCL MAJOR.MINOR", and then what the vendor likes. */
    const char *number = version + strcspn(version, "0123456789");
    snprintf(info->architecture, sizeof info->architecture, "OpenCL %.*s", (int)strspn(number, "0123456789."),
             number);
    return strverscmp(info->architecture, "OpenCL 1.2") >= 0 ||
           error_set(error, ERROR_DEVICE,
                     "it has %s, and slamd needs 1.2. Update its driver, or use another device. " MESA_HINT,
                     info->architecture);
}

static bool device_read_limits(opencl_device *device, error *error) {
    cl_uint units = 0;
    cl_ulong shared = 0, memory = 0, buffer = 0;
    size_t threads = 0, sides[16] = {0};
    cl_device_fp_config floats = 0;
    cl_bool has_compiler = CL_FALSE;
    if (!device_ask(device, CL_DEVICE_MAX_COMPUTE_UNITS, &units, sizeof units, error) ||
        !device_ask(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, &threads, sizeof threads, error) ||
        !device_ask(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sides, sizeof sides, error) ||
        !device_ask(device, CL_DEVICE_LOCAL_MEM_SIZE, &shared, sizeof shared, error) ||
        !device_ask(device, CL_DEVICE_GLOBAL_MEM_SIZE, &memory, sizeof memory, error) ||
        !device_ask(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, &buffer, sizeof buffer, error) ||
        !device_ask(device, CL_DEVICE_SINGLE_FP_CONFIG, &floats, sizeof floats, error) ||
        !device_ask(device, CL_DEVICE_COMPILER_AVAILABLE, &has_compiler, sizeof has_compiler, error))
        return false;
    device->limits = (gpu_limits){0, (int)units, int_min((int)threads, (int)sides[0]), shared, memory};
    device->most_buffer_bytes = buffer;
    device->divides_exactly = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    gpu_limits_show(&device->limits, &device->info);
    return has_compiler || error_set(error, ERROR_DEVICE, "its driver has no compiler. Use another device");
}

/* A driver that is installed without its hardware has no devices, or fails, and must not hide the others. */
static void platform_add_devices(cl_platform_id platform) {
    cl_device_id ids[DEVICE_MAX_COUNT];
    cl_uint count = 0;
    if (opencl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT_OF(ids), ids, &count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && i < COUNT_OF(ids); i++) {
        found.devices = memory_resize(found.devices, (size_t)found.count + 1, sizeof *found.devices);
        opencl_device *device = &found.devices[found.count];
        *device =
            (opencl_device){platform, ids[i], .info = {&opencl_backend, found.count++, "opencl", "unnamed"}};
        error error;
        if (!device_read_names(device, &error) || !device_read_limits(device, &error))
            device_reject(&device->info, "%s", error.message);
    }
}

static void devices_find(void) {
    if (!opencl_load(&found.absence))
        return;
    error_format(
        &found.absence, ERROR_DEVICE,
        "no OpenCL driver shows a device. Install your GPU's (intel-opencl-icd, mesa-opencl-icd or the "
        "vendor's), and check with clinfo that this user may use it. " MESA_HINT);
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (opencl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++)
        platform_add_devices(platforms[i]);
}

void opencl_list(device_list *list) {
    if (!found.is_known)
        devices_find();
    found.is_known = true;
    if (found.count == 0)
        device_reject(device_list_add(list, &opencl_backend, 0), "%s", found.absence.message);
    for (int i = 0; i < found.count; i++)
        *device_list_add(list, &opencl_backend, i) = found.devices[i].info;
}

opencl_device *opencl_device_of(const device_info *info) {
    return &found.devices[info->index];
}
