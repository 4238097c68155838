#include "stages/job.h"

#include "base/clock.h"

static const chosen_kernel *job_find_kernel(const job *job, const kernel *kernel) {
    const chosen_kernel *chosen = job->kernels->kernels;
    while (chosen->kernel != kernel)
        chosen++;
    return chosen;
}

bool job_has_kernel(const job *job, const kernel *kernel) {
    return job_find_kernel(job, kernel)->variant;
}

static void job_enqueue(job *job, const command *command) {
    job->has_commands = true;
    job->ok =
        job->ok && job->context->info.family->queues->enqueue(job->queue, command, &job->last, job->error);
}

void job_launch(job *job, const kernel *kernel, int items, int rows, int sides, const void *arguments) {
    const chosen_kernel *chosen = job_find_kernel(job, kernel);
    if (!chosen->variant || items == 0)
        return;
    item_share share = chosen->variant->share;
    int blocks =
        divide_up(items, share.block_items ? share.block_items : chosen->threads / share.item_threads);
    if (share.loops)
        blocks = int_min(blocks, 4 * chosen->resident_blocks);
    sides = job->skips_right ? 1 : sides;
    job_enqueue(job, &(command){kernel->name, chosen, {blocks, rows, sides}, .arguments = arguments});
}

int job_slice(const job *job, double items_a_multiprocessor, int short_items) {
    double items = job->context->multiprocessors * items_a_multiprocessor;
    return job->plan->has_short_launches ? short_items : (int)fmax(1, fmin(items, 1 << 29));
}

void job_launch_slices(job *job, const kernel *kernel, int items, int slice, int sides, const void *arguments,
                       item_range *range) {
    for (range->first = 0; range->first < items; range->first = range->end) {
        range->end = int_min(range->first + slice, items);
        job_launch(job, kernel, range->end - range->first, 1, sides, arguments);
    }
}

static void job_transfer(job *job, const char *name, void *to, const void *from, size_t bytes) {
    if (!job->queue)
        memcpy(to, from, bytes);
    else if (bytes)
        job_enqueue(job, &(command){name, .to = to, .from = from, .bytes = bytes});
}

void job_copy(job *job, void *to, const void *from, size_t bytes) {
    job_transfer(job, "upload", to, from, bytes);
}

/* NULL where the device uses the host's copy itself. */
static void *job_host_copy(const job *job, const void *buffer) {
    if (!memory_block_holds(job->device_block, buffer))
        return NULL;
    return job->host_block->start + bytes_between(job->device_block->start, buffer);
}

void job_upload(job *job, void *buffer, size_t bytes) {
    const void *copy = job_host_copy(job, buffer);
    if (copy)
        job_transfer(job, "upload", buffer, copy, bytes);
}

void job_flush(job *job) {
    if (job->due_bytes)
        job_transfer(job, "download", job_host_copy(job, job->due), job->due, job->due_bytes);
    job->due_bytes = 0;
}

/* Where all results are downloaded, neighbours are joined, as each copy costs about what 200 kB do. */
void job_download(job *job, const void *buffer, size_t bytes) {
    enum { MOST_BYTES_BETWEEN = 64 << 10 };
    if (!bytes || !job_host_copy(job, buffer))
        return;
    if (!job->due_bytes || bytes_between(job->due + job->due_bytes, buffer) > MOST_BYTES_BETWEEN) {
        job_flush(job);
        job->due = buffer;
    }
    job->due_bytes = bytes_between(job->due, buffer) + bytes;
    if (job->context->info.family->access != HOST_BY_COPY)
        job_flush(job);
}

bool job_set_going(job *job) {
    job_flush(job);
    const queue_functions *queues = job->context->info.family->queues;
    if (job->ok && job->queue && queues->flush)
        job->ok = queues->flush(job->queue, job->error);
    return job->ok;
}

bool job_wait(job *job) {
    error later;
    job_flush(job);
    if (job->queue && job->has_commands)
        job->ok =
            job->context->info.family->queues->wait(job->queue, job->ok ? job->error : &later) && job->ok;
    job->has_commands = false;
    return job->ok;
}

typedef struct left_work {
    worker_task *task;
    void *context;
} left_work;

static void left_task(void *context, int side, int task, int worker) {
    const left_work *work = context;
    if (side == LEFT)
        work->task(work->context, side, task, worker);
}

void job_run(job *job, const char *name, int count, worker_task *task, void *context) {
    int64_t start_ns = job->profile ? clock_now_ns() : 0;
    if (job->skips_right)
        workers_run(job->workers, count, left_task, &(left_work){task, context});
    else
        workers_run(job->workers, count, task, context);
    if (job->profile)
        profile_add(job->profile, name, (double)(clock_now_ns() - start_ns) / NS_PER_MS);
}
