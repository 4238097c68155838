#include "stages/engine.h"

#include <stdlib.h>
#include <uv.h>

#include "base/memory.h"
#include "stages/lanes.h"

/* A pair that is tracked is done in two parts, so that its pose waits for nothing else. */
typedef enum pair_part { PART_TRACKING = 1, PART_REST = 2, PART_WHOLE = 3 } pair_part;

typedef struct lane_state {
    command_queue *queue;  /* NULL on a CPU */
    command_queue *urgent; /* for the first part and the calls; `queue` too, unless the family has chains */
    uint8_t *pair;
    const realignment *realignment;
    bool has_rest_due, is_finished;
} lane_state;

struct engine {
    plan plan;
    device_context *device;
    const device_family *family;
    kernel_set kernels;
    int lane_count; /* for pairs; the one after them is for calls that have their own */
    lane_memory lanes[MAX_LANES + 1];
    lane_state states[MAX_LANES + 1];
    command_queue *timed_queue; /* on lane 0; NULL until a profile is asked for */
    profile times;
    workers *workers; /* NULL on a GPU */
    uv_mutex_t busy;  /* for the workers and the work region of a CPU, which all lanes share */
    int pair_count;
    memory_block *pairs;
};

static job job_make(engine *engine, int index, error *error) {
    lane_memory *lane = &engine->lanes[index];
    return (job){
        .plan = &engine->plan,
        .host = &lane->host,
        .device = engine->workers ? &lane->host : &lane->device,
        .outputs = lane->host.results.outputs,
        .cpu_variant = engine->device->info.index,
        .ok = true,
        .error = error,
        .context = engine->device,
        .kernels = &engine->kernels,
        .device_block = &lane->blocks[BLOCK_LANE],
        .host_block = &lane->host_block,
        .pair = engine->states[index].pair,
        .realignment = engine->states[index].realignment,
        .queue = engine->states[index].queue,
        .workers = engine->workers,
    };
}

static void stage_do(job *job, int index, void (*function)(struct job *job)) {
    job->buffers = job->device->buffers[index];
    job->host_buffers = job->host->buffers[index];
    job->skips_right = job->plan->rig.has_depth && job->plan->stages[index]->kind == STAGE_OF_PAIR;
    if (function && job->ok)
        function(job);
}

static int engine_lane_for(const engine *engine, const stage *stage, int lane) {
    return stage->kind == STAGE_OWN_LANE ? engine->lane_count : lane;
}

static bool engine_choose_kernels(engine *engine, error *error) {
    gpu_limits limits = gpu_limits_lower(engine->device->limits, &engine->plan.config.limits);
    kernel_set *set = &engine->kernels;
    for (int i = 0; i < engine->plan.stage_count; i++) {
        for (const kernel *kernel = engine->plan.stages[i]->kernels; kernel && kernel->name; kernel++) {
            if (set->count == DEVICE_MAX_KERNELS)
                return error_set(error, ERROR_DEVICE,
                                 "this build has too many kernels; raise DEVICE_MAX_KERNELS");
            set->kernels[set->count] = (chosen_kernel){kernel, .index = set->count};
            if (!engine->family->choose(engine->device, &limits, &set->kernels[set->count++], error))
                return false;
        }
    }
    return true;
}

static bool engine_open_queues(engine *engine, int lane, error *error) {
    const queue_functions *queues = engine->family->queues;
    const memory_block *blocks = engine->lanes[lane].blocks;
    lane_state *state = &engine->states[lane];
    state->urgent = state->queue = queues->open(engine->device, blocks, (queue_options){0}, error);
    if (state->queue && queues->chain)
        state->urgent = queues->open(engine->device, blocks, (queue_options){.is_urgent = true}, error);
    return state->urgent;
}

static bool engine_prepare(engine *engine, error *error) {
    const plan *plan = &engine->plan;
    bool is_cpu = engine->family->access == HOST_ITSELF;
    if (is_cpu ? !(engine->workers = workers_open(plan->config.threads, error))
               : !engine_choose_kernels(engine, error))
        return false;
    bool ok = lanes_open(engine->lanes, engine->lane_count, engine->device, plan, error);
    for (int i = 0; ok && !is_cpu && i <= engine->lane_count; i++)
        ok = engine_open_queues(engine, i, error);
    for (int i = 0; ok && i < plan->stage_count; i++) {
        job job = job_make(engine, engine_lane_for(engine, plan->stages[i], 0), error);
        stage_do(&job, i, plan->stages[i]->fill);
        ok = job_wait(&job);
    }
    return ok;
}

engine *engine_open(device_context *device, const plan *plan, int lane_count, error *error) {
    engine *engine = memory_zeroed(1, sizeof *engine);
    engine->plan = *plan;
    engine->device = device;
    engine->family = device->info.family;
    engine->lane_count = lane_count;
    uv_mutex_init(&engine->busy);
    if (engine_prepare(engine, error))
        return engine;
    engine_close(engine);
    return NULL;
}

void engine_close(engine *engine) {
    if (!engine)
        return;
    for (const lane_state *state = engine->states;
         state <= engine->states + engine->lane_count && state->queue; state++) {
        if (state->urgent && state->urgent != state->queue)
            engine->family->queues->close(state->urgent);
        engine->family->queues->close(state->queue);
    }
    if (engine->timed_queue)
        engine->family->queues->close(engine->timed_queue);
    workers_close(engine->workers);
    lanes_close(engine->lanes, engine->lane_count, engine->device);
    for (int i = 0; i < engine->pair_count; i++)
        engine->family->release(engine->device, &engine->pairs[i]);
    uv_mutex_destroy(&engine->busy);
    free(engine->pairs);
    free(engine);
}

void engine_list_kernels(const engine *engine, device_info *device) {
    device->kernel_count = 0;
    for (int i = 0; engine->workers && i < engine->plan.stage_count; i++) {
        if (engine->plan.stages[i]->kernels)
            device_add_kernel(device,
                              (kernel_choice){engine->plan.stages[i]->name, .variant = device->variant});
    }
    for (int i = 0; i < engine->kernels.count; i++) {
        const chosen_kernel *chosen = &engine->kernels.kernels[i];
        if (chosen->variant)
            device_add_kernel(device, (kernel_choice){chosen->kernel->name, chosen->variant->name,
                                                      chosen->threads, chosen->shared_bytes});
    }
}

uint8_t *engine_allocate_pair(engine *engine, error *error) {
    memory_block pair = {.bytes = plan_pair_bytes(&engine->plan), .is_on_host = true};
    if (!engine->family->allocate(engine->device, &pair, error)) {
        engine->family->release(engine->device, &pair);
        error_format(error, ERROR_DEVICE, "%dx%d images need another %zu MiB of memory: %s",
                     engine->plan.width, engine->plan.height, (pair.bytes >> 20) + 1, error->message);
        return NULL;
    }
    engine->pairs = memory_resize(engine->pairs, (size_t)engine->pair_count + 1, sizeof *engine->pairs);
    engine->pairs[engine->pair_count++] = pair;
    return pair.start;
}

typedef struct pair_work {
    job *job;
    pair_part part;
} pair_work;

static bool pair_needs(const pair_work *work, const stage *stage) {
    return stage->kind == STAGE_OF_PAIR && stage->needed_for & work->job->outputs &&
           work->part & (stage->needed_for & OUTPUT_TRACKING ? PART_TRACKING : PART_REST);
}

static bool pair_launch(void *context) {
    const pair_work *work = context;
    job *job = work->job;
    const plan *plan = job->plan;
    command_mark ends[MAX_STAGES] = {0};
    for (int i = 0; i < plan->stage_count; i++) {
        const stage *stage = plan->stages[i];
        if (!pair_needs(work, stage))
            continue;
        if (stage->input)
            job->last = ends[plan_index_of(plan, stage->input)];
        stage_do(job, i, stage->launch);
        ends[i] = job->last;
    }
    job_flush(job);
    return job->ok;
}

static bool pair_do(engine *engine, job *job, pair_part part) {
    const plan *plan = job->plan;
    pair_work work = {job, part};
    if (job->queue) {
        sequence_key key = {part & PART_TRACKING ? job->pair : NULL,
                            job->outputs << 3 | (job->realignment != NULL) << 2 | part,
                            part != PART_TRACKING};
        job->ok =
            !job->outputs || engine->family->queues->submit(job->queue, key, pair_launch, &work, job->error);
        return job->ok || job_wait(job);
    }
    uv_mutex_lock(&engine->busy);
    for (int i = 0; i < plan->stage_count; i++)
        stage_do(job, i, pair_needs(&work, plan->stages[i]) ? plan->stages[i]->run : NULL);
    uv_mutex_unlock(&engine->busy);
    return job->ok;
}

static void pair_begin(job *job, uint8_t *pair, unsigned outputs) {
    const plan *plan = job->plan;
    job->pair = pair;
    job->outputs = job->host->results.outputs = outputs;
    for (int i = 0; i < plan->stage_count; i++)
        stage_do(job, i, plan->stages[i]->kind == STAGE_OF_PAIR ? plan->stages[i]->begin : NULL);
}

static bool pair_finish(job *job) {
    const plan *plan = job->plan;
    job->has_commands = true;
    job_wait(job);
    for (int i = 0; i < plan->stage_count; i++)
        stage_do(job, i, plan->stages[i]->kind == STAGE_OF_PAIR ? plan->stages[i]->finish : NULL);
    return job_wait(job);
}

void engine_realign(engine *engine, int lane, const realignment *realignment) {
    engine->states[lane].realignment = realignment;
}

bool engine_start(engine *engine, int lane, uint8_t *pair, unsigned outputs, error *error) {
    lane_state *state = &engine->states[lane];
    job job = job_make(engine, lane, error);
    state->pair = pair;
    state->is_finished = state->has_rest_due = false;
    pair_begin(&job, pair, outputs);
    if (!(outputs & OUTPUT_TRACKING))
        return pair_do(engine, &job, PART_WHOLE);
    job.queue = state->urgent;
    bool is_started = pair_do(engine, &job, PART_TRACKING);
    if (!is_started || outputs == OUTPUT_TRACKING)
        return is_started;
    state->has_rest_due = state->urgent == state->queue;
    job.queue = state->queue;
    return state->has_rest_due || (engine->family->queues->chain(state->queue, state->urgent, error) &&
                                   pair_do(engine, &job, PART_REST));
}

const pair_results *engine_finish(engine *engine, int lane, error *error) {
    lane_state *state = &engine->states[lane];
    job job = job_make(engine, lane, error);
    if (job.outputs == OUTPUT_TRACKING)
        job.queue = state->urgent;
    state->is_finished = state->is_finished ||
                         ((!state->has_rest_due || pair_do(engine, &job, PART_REST)) && pair_finish(&job));
    return state->is_finished ? &job.host->results : NULL;
}

bool engine_profile(engine *engine, uint8_t *pair, unsigned outputs, profile *profile, error *error) {
    if (!engine->workers && !engine->timed_queue &&
        !(engine->timed_queue = engine->family->queues->open(
              engine->device, engine->lanes[0].blocks, (queue_options){.profile = &engine->times}, error)))
        return false;
    job job = job_make(engine, 0, error);
    job.queue = engine->timed_queue;
    job.profile = &engine->times;
    engine->times.count = 0;
    pair_begin(&job, pair, outputs);
    bool ok = pair_do(engine, &job, PART_WHOLE) && pair_finish(&job);
    *profile = engine->times;
    return ok;
}

typedef struct call_work {
    job *job;
    int index;
} call_work;

static bool call_launch(void *context) {
    const call_work *work = context;
    stage_do(work->job, work->index, work->job->plan->stages[work->index]->launch);
    job_flush(work->job);
    return work->job->ok;
}

/* A recorded sequence costs the host less than one launch does, most of all after a sleep. */
static void call_start(const engine *engine, job *job, const stage *call, int index) {
    if (!call->sequence_kind) {
        stage_do(job, index, call->launch);
        return;
    }
    job->has_commands = true;
    job->ok = job->ok &&
              engine->family->queues->submit(job->queue, (sequence_key){call, call->sequence_kind(job), true},
                                             call_launch, &(call_work){job, index}, job->error);
}

bool engine_call(engine *engine, int lane, const stage *call, void *task, call_part part, error *error) {
    lane = engine_lane_for(engine, call, lane);
    job job = job_make(engine, lane, error);
    job.queue = engine->states[lane].urgent;
    job.task = task;
    int index = plan_index_of(job.plan, call);
    if (part & CALL_START) {
        stage_do(&job, index, call->begin);
        if (job.queue)
            call_start(engine, &job, call, index);
    }
    if (part == CALL_START)
        return job_set_going(&job) || job_wait(&job);
    if (!job.queue) {
        uv_mutex_lock(&engine->busy);
        stage_do(&job, index, call->run);
        uv_mutex_unlock(&engine->busy);
    }
    job.has_commands = true;
    job_wait(&job);
    stage_do(&job, index, call->finish);
    return job_wait(&job);
}

const placement *engine_placement(const engine *engine) {
    return &engine->lanes[0].host;
}

bool engine_copy(engine *engine, void *to, const void *from, size_t bytes, error *error) {
    for (int i = 0; i <= engine->lane_count; i++) {
        for (block_role role = 0; role < BLOCK_ROLES; role++) {
            const memory_block *block = &engine->lanes[i].blocks[role];
            if (memory_block_holds(block, to) || memory_block_holds(block, from)) {
                job job = job_make(engine, i, error);
                job_copy(&job, to, from, bytes);
                return job_wait(&job);
            }
        }
    }
    memcpy(to, from, bytes);
    return true;
}

bool comparison_call(comparison *comparison, const stage *call, void *task, void *plain_task) {
    comparison->has_failed =
        !engine_call(comparison->engines[0], 0, call, task, CALL_WHOLE, comparison->error) ||
        !engine_call(comparison->engines[1], 0, call, plain_task, CALL_WHOLE, comparison->error);
    return !comparison->has_failed;
}

const char *comparison_run(comparison *comparison, bool with_calls) {
    const char *difference = NULL;
    for (int i = 0; !difference && !comparison->has_failed && i < comparison->plan->stage_count; i++) {
        const stage *stage = comparison->plan->stages[i];
        if (stage->compare && (with_calls || stage->kind == STAGE_OF_PAIR))
            difference = stage->compare(comparison);
    }
    return difference;
}
