/* Makes devices fail as SLAMD_FAULTS says: entries of "SELECTOR FUNCTION N [KIND]", joined by commas.
 *
 * FUNCTION is open, allocate_pair, start, finish, track, keep_reference, depth or find_nearest. Its Nth call
 * on that device after the self-test fails, and so does every call after it. N = 0 never fails. Closing
 * prints how often it was called. With `self_test` a result of the self-test is spoilt, and with `launch` the
 * Nth launch of an OpenCL device does not run, and only its event says so.
 *
 * With the KIND `illegal`, a CUDA device instead suffers a real illegal access just before that call. With
 * `gpu`, the device poses as one, for the paths that only GPUs take. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "compute/devices.h"
#include "stages/align/stage.h"
#include "stages/depth/stage.h"
#include "stages/engine.h"
#if SLAMD_HAS_OPENCL
#include "device/opencl/api.h"
#endif

/* The linker sends other files' calls of NAME to __wrap_NAME. */
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name

WRAPPED(device_prove);
WRAPPED(engine_open);
WRAPPED(engine_close);
WRAPPED(engine_allocate_pair);
WRAPPED(engine_start);
WRAPPED(engine_finish);
WRAPPED(engine_call);

void illegal_access_cause(int device);

typedef struct fault {
    const device_context *context; /* once the device has passed the self-test */
    const engine *_Atomic engine;
    char function[32], kind[16];
    int device_index, failing_call;
    atomic_int calls;
    atomic_bool is_broken;
} fault;

static fault faults[8];
static _Thread_local bool spoils_next_result;

/* NULL if the engine is to be sound. */
static fault *fault_of(const engine *engine) {
    for (size_t i = 0; engine && i < COUNT_OF(faults); i++) {
        if (faults[i].engine == engine)
            return &faults[i];
    }
    return NULL;
}

/* Whether this call is to reach the real function. */
static bool fault_lets_pass(fault *fault, const char *function, error *error) {
    if (!fault)
        return true;
    if (strcmp(function, fault->function) == 0 && ++fault->calls == fault->failing_call) {
#if SLAMD_HAS_CUDA
        if (strcmp(fault->kind, "illegal") == 0) {
            illegal_access_cause(fault->device_index);
            return true;
        }
#endif
        fault->is_broken = true;
    }
    return !fault->is_broken || error_set(error, ERROR_DEVICE, "injected fault in call %d of %s",
                                          fault->failing_call, fault->function);
}

engine *__wrap_engine_open(device_context *device, const plan *plan, int lane_count, error *error) {
    fault *fault = NULL;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        fault = faults[i].context == device ? &faults[i] : fault;
    engine *engine =
        fault_lets_pass(fault, "open", error) ? __real_engine_open(device, plan, lane_count, error) : NULL;
    if (fault) {
        fault->context = NULL;
        fault->engine = engine;
    }
    return engine;
}

void __wrap_engine_close(engine *engine) {
    fault *fault = fault_of(engine);
    if (fault) {
        log_info("%s had %d calls", fault->function, (int)fault->calls);
        fault->engine = NULL;
    }
    __real_engine_close(engine);
}

uint8_t *__wrap_engine_allocate_pair(engine *engine, error *error) {
    return fault_lets_pass(fault_of(engine), "allocate_pair", error)
               ? __real_engine_allocate_pair(engine, error)
               : NULL;
}

bool __wrap_engine_start(engine *engine, int lane, uint8_t *pair, unsigned outputs, error *error) {
    return fault_lets_pass(fault_of(engine), "start", error) &&
           __real_engine_start(engine, lane, pair, outputs, error);
}

const pair_results *__wrap_engine_finish(engine *engine, int lane, error *error) {
    const pair_results *results =
        fault_lets_pass(fault_of(engine), "finish", error) ? __real_engine_finish(engine, lane, error) : NULL;
    if (results && spoils_next_result)
        results->levels[LEFT][0].intensity[0] += 1;
    spoils_next_result = false;
    return results;
}

bool __wrap_engine_call(engine *engine, int lane, const stage *call, void *task, call_part part,
                        error *error) {
    bool is_tracking = call == &follow_call || call == &corners_call;
    const track_task *tracking = task;
    const char *function = is_tracking           ? (tracking->keeps_reference ? "keep_reference" : "track")
                           : call == &depth_call ? "depth"
                                                 : "find_nearest";
    if (fault_lets_pass(fault_of(engine), function, error))
        return __real_engine_call(engine, lane, call, task, part, error);
    /* A device that dies may leave anything behind. */
    if (is_tracking && part & CALL_FINISH && tracking->count > 0)
        memset(tracking->results, 0x5A, (size_t)tracking->count * sizeof *tracking->results);
    return false;
}

#if SLAMD_HAS_OPENCL
WRAPPED(opencl_load);

#define LOADED(name) ((__typeof__(name) *)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

static bool launch_is_dropped(void) {
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        if (faults[i].engine && strcmp(faults[i].function, "launch") == 0)
            return ++faults[i].calls == faults[i].failing_call;
    }
    return false;
}

static cl_int faulty_launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                            const size_t *offset, const size_t *all, const size_t *block, cl_uint count,
                            const cl_event *before, cl_event *event) {
    if (!launch_is_dropped())
        return LOADED(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, all, block, count, before,
                                              event);
    cl_context context;
    LOADED(clGetCommandQueueInfo)(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    if (event) {
        *event = LOADED(clCreateUserEvent)(context, NULL);
        LOADED(clSetUserEventStatus)(*event, CL_OUT_OF_RESOURCES);
    }
    return CL_SUCCESS;
}

bool __wrap_opencl_load(opencl_api *cl, error *error) {
    bool is_loaded = __real_opencl_load(cl, error);
    cl->clEnqueueNDRangeKernel = faulty_launch;
    return is_loaded;
}
#endif

/* NULL if the device is to be sound. */
static fault *fault_read(const device_info *device) {
    const char *entry = getenv("SLAMD_FAULTS");
    for (size_t i = 0; entry && i < COUNT_OF(faults); i++, entry = strchr(entry + 1, ',')) {
        char selector[sizeof device->selector] = "", number[16] = "";
        const char *words = entry + (*entry == ',');
        if (sscanf(words, "%95s", selector) != 1 || strcmp(selector, device->selector) != 0)
            continue;
        sscanf(words, "%*s %31s %15[0-9] %15[a-z]", faults[i].function, number, faults[i].kind);
        faults[i].failing_call = (int)strtol(number, NULL, 10);
        return &faults[i];
    }
    return NULL;
}

device_context *__wrap_device_prove(device_info *device, const config *config) {
    fault *fault = fault_read(device);
    spoils_next_result = fault && strcmp(fault->function, "self_test") == 0;
    device_context *context = __real_device_prove(device, config);
    if (fault) {
        fault->context = context;
        fault->device_index = device->index;
        if (strcmp(fault->kind, "gpu") == 0)
            device->type = DEVICE_GPU;
    }
    return context;
}
