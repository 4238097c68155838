#include "compute/opencl/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "compute/opencl/cache.h"

/* The shared maths and the kernels as one text, which the build makes. */
extern const char opencl_source[];

bool opencl_team_is_a_block(const opencl_device *device, const plan *plan) {
    return device->info.type != DEVICE_CPU || plan->acts_weakest;
}

static char *options_print(const opencl_device *device, const plan *plan) {
    const char *arithmetic = plan->acts_weakest        ? "-DDIVIDE_IN_SOFTWARE -cl-denorms-are-zero"
                             : device->divides_exactly ? "-cl-fp32-correctly-rounded-divide-sqrt"
                                                       : "-DDIVIDE_IN_SOFTWARE";
    return memory_print("-cl-std=CL1.2 -w -DPYRAMID_MAX_LEVELS=%d -DSURF_MAX_OCTAVES=%d %s%s",
                        PYRAMID_MAX_LEVELS, SURF_MAX_OCTAVES, arithmetic,
                        opencl_team_is_a_block(device, plan) ? " -DTEAM_IS_A_BLOCK" : "");
}

/* NULL if the cache has none that the driver takes. */
static cl_program program_load(const opencl_device *device, const char *key, const char *options) {
    size_t size = 0;
    uint8_t *binary = cache_load(key, &size);
    if (!binary)
        return NULL;
    cl_program program = opencl.clCreateProgramWithBinary(device->context, 1, &device->id, &size,
                                                          &(const uint8_t *){binary}, NULL, NULL);
    free(binary);
    if (!program || opencl.clBuildProgram(program, 1, &device->id, options, NULL, NULL) == CL_SUCCESS)
        return program;
    opencl.clReleaseProgram(program);
    return NULL;
}

static void program_store(cl_program program, const char *key) {
    size_t size = 0;
    if (opencl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) != CL_SUCCESS ||
        !size)
        return;
    uint8_t *binary = memory_zeroed(size, 1);
    if (opencl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        cache_store(key, binary, size);
    free(binary);
}

static void program_explain(const opencl_device *device, cl_program program, error *error) {
    size_t size = 0;
    opencl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = memory_zeroed(size + 1, 1);
    opencl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const char *first = log + strspn(log, " \n");
    error_format(
        error, ERROR_DEVICE,
        "its driver cannot compile the kernels: %.*s. Update the driver, and report it if that does not help",
        int_min((int)strcspn(first, "\n"), 300), first);
    free(log);
}

static cl_program program_compile(const opencl_device *device, const char *options, error *error) {
    log_info("compiling the OpenCL kernels for %s; later starts use the result", device->info.name);
    cl_int status = CL_SUCCESS;
    cl_program program =
        opencl.clCreateProgramWithSource(device->context, 1, &(const char *){opencl_source}, NULL, &status);
    if (!OPENCL_STATUS(status, "clCreateProgramWithSource", error))
        return NULL;
    status = opencl.clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    if (OPENCL_STATUS(status, "clBuildProgram", error))
        return program;
    if (status == CL_BUILD_PROGRAM_FAILURE)
        program_explain(device, program, error);
    opencl.clReleaseProgram(program);
    return NULL;
}

static bool device_make_context(opencl_device *device, error *error) {
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)device->platform, 0};
    cl_int status = CL_SUCCESS;
    if (!device->context)
        device->context = opencl.clCreateContext(properties, 1, &device->id, NULL, NULL, &status);
    return OPENCL_STATUS(status, "clCreateContext", error);
}

cl_program opencl_program(opencl_device *device, const plan *plan, error *error) {
    cl_program *program = &device->programs[plan->acts_weakest];
    if (*program || !device_make_context(device, error))
        return *program;
    const device_info *info = &device->info;
    char *options = options_print(device, plan);
    char *key = memory_print("%s\n%s\n%s\n%s\n%s\n%s", info->platform, info->name, info->architecture,
                             info->version, options, opencl_source);
    *program = program_load(device, key, options);
    if (!*program && (*program = program_compile(device, options, error)))
        program_store(*program, key);
    free(key);
    free(options);
    return *program;
}
