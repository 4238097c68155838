/* OpenCL's command queues. Each command has an event, which the next wait checks. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "device/opencl/context.h"
#include "device/polling.h"

enum { MAX_PENDING = 256 };

typedef struct opencl_queue {
    const opencl_context *device;
    const opencl_api *cl;
    cl_command_queue queue;
    memory_block blocks[BLOCK_ROLES];
    profile *profile;
    wait_history waits;
    cl_kernel kernels[DEVICE_MAX_KERNELS]; /* they hold their arguments, so each queue has its own */
    int pending_count;                     /* commands since the last wait */
    struct {
        const char *name;
        cl_event event;
    } pending[MAX_PENDING];
} opencl_queue;

static command_queue *opencl_open_queue(device_context *context, const memory_block blocks[BLOCK_ROLES],
                                        queue_options options, error *error) {
    const opencl_context *device = (opencl_context *)context;
    cl_int status = CL_SUCCESS;
    cl_command_queue queue = device->api.clCreateCommandQueue(
        device->context, device->id, options.profile ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
    if (!OPENCL_STATUS(status, "clCreateCommandQueue", error))
        return NULL;
    opencl_queue *own = memory_zeroed(1, sizeof *own);
    *own = (opencl_queue){device, &device->api, queue, .profile = options.profile};
    memcpy(own->blocks, blocks, sizeof own->blocks);
    return own;
}

static bool pending_time(const opencl_queue *own, int index, error *error) {
    cl_event event = own->pending[index].event;
    cl_ulong start_ns = 0, end_ns = 0;
    if (!OPENCL_CALL(
            own->cl,
            clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start_ns, &start_ns, NULL),
            error) ||
        !OPENCL_CALL(own->cl,
                     clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end_ns, &end_ns, NULL),
                     error))
        return false;
    profile_add(own->profile, own->pending[index].name, (double)(end_ns - start_ns) / NS_PER_MS);
    return true;
}

static bool pending_have_ended(void *context) {
    const opencl_queue *own = context;
    cl_int state = CL_COMPLETE;
    return own->cl->clGetEventInfo(own->pending[own->pending_count - 1].event,
                                   CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                                   NULL) != CL_SUCCESS ||
           state <= CL_COMPLETE;
}

/* A failure only ends the polling; clFinish or the events report it. On a CPU, polling would take a core from
 * the kernels. */
static bool pending_finish(opencl_queue *own, error *error) {
    int64_t start_ns = clock_now_ns();
    if (own->pending_count && own->device->acts_as_gpu && wait_may_be_long(&own->waits) &&
        own->cl->clFlush(own->queue) == CL_SUCCESS)
        polling_wait(pending_have_ended, own);
    bool ok = OPENCL_CALL(own->cl, clFinish(own->queue), error);
    wait_history_add(&own->waits, clock_now_ns() - start_ns);
    return ok;
}

static bool opencl_wait(command_queue *queue, error *error) {
    opencl_queue *own = queue;
    struct error later;
    bool ok = pending_finish(own, error);
    for (int i = 0; i < own->pending_count; i++) {
        ok = ok && (!own->profile || pending_time(own, i, error));
        ok = opencl_event_close(own->cl, own->pending[i].event, ok ? error : &later) && ok;
    }
    own->pending_count = 0;
    return ok;
}

static void opencl_close_queue(command_queue *queue) {
    opencl_queue *own = queue;
    error unused;
    opencl_wait(own, &unused);
    own->cl->clReleaseCommandQueue(own->queue);
    for (int i = 0; i < DEVICE_MAX_KERNELS; i++) {
        if (own->kernels[i])
            own->cl->clReleaseKernel(own->kernels[i]);
    }
    free(own);
}

/* A kernel's first arguments are the buffers. */
static bool kernel_bind(opencl_queue *own, const chosen_kernel *chosen, error *error) {
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = own->kernels[chosen->index] =
        own->cl->clCreateKernel(own->device->program, chosen->variant->function, &status);
    bool ok = OPENCL_STATUS(status, "clCreateKernel", error);
    for (cl_uint role = 0; ok && role < BLOCK_ROLES; role++) {
        cl_mem buffer = role != BLOCK_COMMON || chosen->kernel->uses_common ? own->blocks[role].handle : NULL;
        ok = OPENCL_CALL(own->cl, clSetKernelArg(kernel, role, sizeof(cl_mem), &buffer), error);
    }
    return ok;
}

static bool enqueue_launch(opencl_queue *own, const command *command, cl_event *event, error *error) {
    const chosen_kernel *chosen = command->kernel;
    if (!own->kernels[chosen->index] && !kernel_bind(own, chosen, error))
        return false;
    cl_kernel kernel = own->kernels[chosen->index];
    size_t block[] = {(size_t)chosen->threads, 1, 1};
    size_t all[] = {block[0] * (size_t)command->grid[0], (size_t)command->grid[1], (size_t)command->grid[2]};
    return OPENCL_CALL(
               own->cl,
               clSetKernelArg(kernel, BLOCK_ROLES, chosen->kernel->argument_bytes, command->arguments),
               error) &&
           OPENCL_CALL(own->cl,
                       clEnqueueNDRangeKernel(own->queue, kernel, 3, NULL, all, block, 0, NULL, event),
                       error);
}

/* NULL for an address of the host's. */
static cl_mem buffer_at(const opencl_queue *own, const void *address, size_t *offset) {
    *offset = (uintptr_t)address & (((uintptr_t)1 << OFFSET_BITS) - 1);
    for (int role = 0; role < BLOCK_ROLES; role++) {
        if (memory_block_holds(&own->blocks[role], address))
            return own->blocks[role].handle;
    }
    return NULL;
}

static bool enqueue_copy(const opencl_queue *own, const command *copy, cl_event *event, error *error) {
    size_t to_offset, from_offset;
    cl_mem to = buffer_at(own, copy->to, &to_offset), from = buffer_at(own, copy->from, &from_offset);
    if (to && from)
        return OPENCL_CALL(
            own->cl,
            clEnqueueCopyBuffer(own->queue, from, to, from_offset, to_offset, copy->bytes, 0, NULL, event),
            error);
    if (to)
        return OPENCL_CALL(own->cl,
                           clEnqueueWriteBuffer(own->queue, to, CL_FALSE, to_offset, copy->bytes, copy->from,
                                                0, NULL, event),
                           error);
    return OPENCL_CALL(
        own->cl,
        clEnqueueReadBuffer(own->queue, from, CL_FALSE, from_offset, copy->bytes, copy->to, 0, NULL, event),
        error);
}

static bool opencl_enqueue(command_queue *queue, const command *command, command_mark *after, error *error) {
    (void)after;
    opencl_queue *own = queue;
    if (own->pending_count == MAX_PENDING && !opencl_wait(own, error))
        return false;
    cl_event *event = &own->pending[own->pending_count].event;
    if (!(command->kernel ? enqueue_launch(own, command, event, error)
                          : enqueue_copy(own, command, event, error)))
        return false;
    own->pending[own->pending_count++].name = command->name;
    return true;
}

static bool opencl_flush(command_queue *queue, error *error) {
    const opencl_queue *own = queue;
    return OPENCL_CALL(own->cl, clFlush(own->queue), error);
}

static bool opencl_submit(command_queue *queue, sequence_key key, sequence_writer *write, void *context,
                          error *error) {
    (void)key;
    return write(context) && opencl_flush(queue, error);
}

/* No chains: it is undefined if one queue changes a buffer while another uses it (OpenCL 1.2, A.1). */
const queue_functions opencl_queues = {opencl_open_queue, opencl_close_queue, opencl_enqueue,
                                       opencl_submit,     opencl_wait,        .flush = opencl_flush};
