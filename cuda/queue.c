/* CUDA's command queues: a stream, and a graph for each sequence that has been submitted. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "check.h"
#include "device/family.h"
#include "device/polling.h"
#include "end_signal.h"

enum { MAX_TIMED_STEPS = 256, MAX_BRANCHES = 32 };

typedef struct sequence {
    sequence_key key;
    cudaGraphExec_t graph;
} sequence;

typedef struct cuda_queue {
    int device;
    cudaStream_t stream;
    cudaEvent_t link;  /* where another queue is chained to this one */
    cudaEvent_t alarm; /* wakes a thread that has stopped spinning */
    wait_history waits;
    int sequence_count;
    sequence *sequences;
    end_signal signal;
    bool ends_in_signal; /* the last command so far does */

    cudaGraph_t recording; /* NULL except while a sequence is written */
    int branch_count;
    cudaGraphNode_t branch_ends[MAX_BRANCHES];

    /* With a profile there is one sequence, and it is a chain with an event after each command. */
    profile *profile;
    cudaGraphNode_t chain_end;
    int step_count;
    bool has_new_times;
    const char *step_names[MAX_TIMED_STEPS];
    cudaEvent_t events[MAX_TIMED_STEPS];
} cuda_queue;

static void sequences_forget(cuda_queue *own) {
    while (own->sequence_count > 0)
        CUDA_RELEASE(cudaGraphExecDestroy(own->sequences[--own->sequence_count].graph));
}

static void cuda_close_queue(command_queue *queue) {
    cuda_queue *own = queue;
    CUDA_RELEASE(cudaStreamSynchronize(own->stream));
    CUDA_RELEASE(cudaStreamDestroy(own->stream));
    sequences_forget(own);
    end_signal_close(&own->signal);
    if (own->link)
        CUDA_RELEASE(cudaEventDestroy(own->link));
    if (own->alarm)
        CUDA_RELEASE(cudaEventDestroy(own->alarm));
    for (int i = 0; i < MAX_TIMED_STEPS && own->events[i]; i++)
        CUDA_RELEASE(cudaEventDestroy(own->events[i]));
    free(own->sequences);
    free(own);
}

static command_queue *cuda_open_queue(device_context *context, const memory_block blocks[BLOCK_ROLES],
                                      queue_options options, error *error) {
    (void)blocks;
    cudaStream_t stream;
    int least, greatest;
    if (!CUDA_CHECK(cudaSetDevice(context->info.index), error) ||
        !CUDA_CHECK(cudaDeviceGetStreamPriorityRange(&least, &greatest), error) ||
        !CUDA_CHECK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                                 options.is_urgent ? greatest : least),
                    error))
        return NULL;
    cuda_queue *own = memory_zeroed(1, sizeof *own);
    *own = (cuda_queue){context->info.index, stream, .profile = options.profile};
    if (end_signal_open(&own->signal, stream, error))
        return own;
    cuda_close_queue(own);
    return NULL;
}

static bool record_event(cuda_queue *own, const char *name, error *error) {
    if (!own->profile || own->step_count == MAX_TIMED_STEPS)
        return true;
    cudaGraphNode_t before = own->chain_end;
    cudaEvent_t *event = &own->events[own->step_count];
    own->step_names[own->step_count++] = name;
    return (*event || CUDA_CHECK(cudaEventCreate(event), error)) &&
           CUDA_CHECK(
               cudaGraphAddEventRecordNode(&own->chain_end, own->recording, &before, before != NULL, *event),
               error);
}

/* `before` may be NULL. */
static bool record_launch(const cuda_queue *own, const chosen_kernel *kernel,
                          const struct cudaKernelNodeParams *launch, cudaGraphNode_t before,
                          cudaGraphNode_t *node, error *error) {
#if CUDART_VERSION >= 13000
    enum cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
    if (before && !CUDA_CHECK(cudaGraphNodeGetType(before, &type), error))
        return false;
    const cudaGraphEdgeData early = {.from_port = cudaGraphKernelNodePortProgrammatic,
                                     .type = cudaGraphDependencyTypeProgrammatic};
    if (kernel->starts_early && type == cudaGraphNodeTypeKernel)
        return CUDA_CHECK(cudaGraphAddKernelNode(node, own->recording, NULL, 0, launch), error) &&
               CUDA_CHECK(cudaGraphAddDependencies(own->recording, &before, node, &early, 1), error);
#endif
    (void)kernel;
    return CUDA_CHECK(cudaGraphAddKernelNode(node, own->recording, &before, before != NULL, launch), error);
}

static bool record_branch(cuda_queue *own, cudaGraphNode_t before, cudaGraphNode_t node, error *error) {
    int branch = 0;
    while (branch < own->branch_count && own->branch_ends[branch] != before)
        branch++;
    if (branch == MAX_BRANCHES)
        return error_set(error, ERROR_DEVICE, "this build has too many stages; raise MAX_BRANCHES");
    own->branch_ends[branch] = node;
    own->branch_count += branch == own->branch_count;
    return true;
}

static bool cuda_enqueue(command_queue *queue, const command *command, command_mark *after, error *error) {
    cuda_queue *own = queue;
    const chosen_kernel *kernel = command->kernel;
    void *parameters[] = {(void *)command->arguments};
    struct cudaKernelNodeParams launch = {
        .func = kernel ? (void *)kernel->variant->function : NULL,
        .gridDim = {(unsigned)command->grid[0], (unsigned)command->grid[1], (unsigned)command->grid[2]},
        .blockDim = {kernel ? (unsigned)kernel->threads : 0, 1, 1},
        .kernelParams = parameters,
    };
    own->ends_in_signal = false;
    if (!own->recording)
        return CUDA_CHECK(cudaSetDevice(own->device), error) &&
               (kernel ? CUDA_CHECK(cudaLaunchKernel(launch.func, launch.gridDim, launch.blockDim, parameters,
                                                     0, own->stream),
                                    error)
                       : CUDA_CHECK(cudaMemcpyAsync(command->to, command->from, command->bytes,
                                                    cudaMemcpyDefault, own->stream),
                                    error));
    cudaGraphNode_t before = own->profile ? own->chain_end : *after, node = NULL;
    bool ok =
        kernel
            ? record_launch(own, kernel, &launch, before, &node, error)
            : CUDA_CHECK(cudaGraphAddMemcpyNode1D(&node, own->recording, &before, before != NULL, command->to,
                                                  command->from, command->bytes, cudaMemcpyDefault),
                         error);
    *after = own->chain_end = node;
    return ok && record_branch(own, before, node, error) && record_event(own, command->name, error);
}

/* A profile's events are read after the driver's own wait. */
static bool sequence_signals(const cuda_queue *own, sequence_key key) {
    return key.is_awaited && !own->profile;
}

static bool sequence_record(cuda_queue *own, sequence_key key, sequence_writer *write, void *context,
                            error *error) {
    if (own->profile)
        sequences_forget(own);
    own->chain_end = NULL;
    own->step_count = own->branch_count = 0;
    if (!CUDA_CHECK(cudaGraphCreate(&own->recording, 0), error))
        return false;
    cudaGraphExec_t graph;
    bool ok = record_event(own, "start", error) && write(context) &&
              (!sequence_signals(own, key) ||
               end_signal_record(&own->signal, own->recording, own->branch_ends, own->branch_count, error)) &&
              CUDA_CHECK(cudaGraphInstantiateWithFlags(&graph, own->recording, 0), error);
    CUDA_RELEASE(cudaGraphDestroy(own->recording));
    own->recording = NULL;
    if (ok) {
        own->sequences =
            memory_resize(own->sequences, (size_t)own->sequence_count + 1, sizeof *own->sequences);
        own->sequences[own->sequence_count++] = (sequence){key, graph};
    }
    return ok;
}

static cudaGraphExec_t sequence_find(const cuda_queue *own, sequence_key key) {
    for (int i = 0; i < own->sequence_count; i++) {
        if (own->sequences[i].key.input == key.input && own->sequences[i].key.kind == key.kind)
            return own->sequences[i].graph;
    }
    return NULL;
}

static bool cuda_submit(command_queue *queue, sequence_key key, sequence_writer *write, void *context,
                        error *error) {
    cuda_queue *own = queue;
    own->has_new_times = own->profile != NULL;
    bool ok = CUDA_CHECK(cudaSetDevice(own->device), error) &&
              (sequence_find(own, key) || sequence_record(own, key, write, context, error)) &&
              CUDA_CHECK(cudaGraphLaunch(sequence_find(own, key), own->stream), error);
    own->ends_in_signal = ok && sequence_signals(own, key);
    own->signal.expected += own->ends_in_signal;
    return ok;
}

typedef struct stream_watch {
    cudaStream_t stream;
    cudaError_t status;
} stream_watch;

static bool stream_has_ended(void *context) {
    stream_watch *watch = context;
    watch->status = cudaStreamQuery(watch->stream);
    return watch->status != cudaErrorNotReady;
}

/* Work that ended before the wait is left to the driver, which then tells if the device has failed since. */
static bool signal_wait(cuda_queue *own) {
    return own->ends_in_signal && !end_signal_has_come(&own->signal) &&
           polling_spin(end_signal_has_come, &own->signal);
}

/* It leaves the device's scheduling flags alone, since they belong to the program that it may run in. */
static bool stream_wait(cuda_queue *own, error *error) {
    if (!wait_may_be_long(&own->waits))
        return signal_wait(own) || CUDA_CHECK(cudaStreamSynchronize(own->stream), error);
    stream_watch watch = {.stream = own->stream};
    if (polling_spin(stream_has_ended, &watch))
        return cuda_check(watch.status, "cudaStreamQuery", __FILE__, __LINE__, error);
    return (own->alarm ||
            CUDA_CHECK(cudaEventCreateWithFlags(&own->alarm, cudaEventBlockingSync | cudaEventDisableTiming),
                       error)) &&
           CUDA_CHECK(cudaEventRecord(own->alarm, own->stream), error) &&
           CUDA_CHECK(cudaEventSynchronize(own->alarm), error);
}

static bool cuda_wait(command_queue *queue, error *error) {
    cuda_queue *own = queue;
    int64_t start_ns = clock_now_ns();
    bool ok = CUDA_CHECK(cudaSetDevice(own->device), error) && stream_wait(own, error);
    wait_history_add(&own->waits, clock_now_ns() - start_ns);
    for (int i = 1; ok && own->has_new_times && i < own->step_count; i++) {
        float time_ms = 0;
        ok = CUDA_CHECK(cudaEventElapsedTime(&time_ms, own->events[i - 1], own->events[i]), error);
        profile_add(own->profile, own->step_names[i], time_ms);
    }
    own->has_new_times = false;
    return ok;
}

static bool cuda_chain(command_queue *queue, command_queue *other, error *error) {
    cuda_queue *own = queue;
    cuda_queue *first = other;
    own->ends_in_signal = false;
    return CUDA_CHECK(cudaSetDevice(own->device), error) &&
           (first->link ||
            CUDA_CHECK(cudaEventCreateWithFlags(&first->link, cudaEventDisableTiming), error)) &&
           CUDA_CHECK(cudaEventRecord(first->link, first->stream), error) &&
           CUDA_CHECK(cudaStreamWaitEvent(own->stream, first->link, 0), error);
}

const queue_functions cuda_queues = {cuda_open_queue, cuda_close_queue, cuda_enqueue,
                                     cuda_submit,     cuda_wait,        .chain = cuda_chain};
