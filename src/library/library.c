/* The installed functions of libslamd: they check their arguments, take the locks, and keep explanations. */
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/log.h"
#include "base/memory.h"
#include "device/cuda_interop.h"
#include "frontend/input_files.h"
#include "library/input.h"

#define FRAME_TOPICS ((1U << TOPIC_COUNT) - (1U << TOPIC_FEATURES))
#define DEFAULT_TOPICS (FRAME_TOPICS & ~(topic_set)(SLAMD_TOPIC_PYRAMID | SLAMD_TOPIC_IMAGES))

struct slamd_frontend {
    slamd_frontend_options options;
    log_sink *log;
    locale_t locale; /* "C": a program's own could read and write numbers with a decimal comma */
    cuda_context_guard cuda;
    config *config;
    char *config_yaml;
    rig_description description;
    result_queue *results;
    frame_input *input; /* NULL only if the open failed, which has ended `results` */
    uv_mutex_t input_lock;
    uv_mutex_t explanation_lock;
    error explanation; /* the latest of any thread */
};

/* Like errno, so that threads which share a front end each read their own. */
static _Thread_local struct {
    const slamd_frontend *frontend;
    error error;
} thread_explanation;

/* What a call borrows of its thread's state. */
typedef struct call {
    slamd_frontend *frontend;
    log_sink *previous_log;
    locale_t previous_locale;
    void *previous_cuda_context;
    error error;
} call;

/* Returns the front end's final status, or SLAMD_OK. */
static slamd_status call_begin(call *call, slamd_frontend *frontend) {
    call->frontend = frontend;
    if (!frontend) {
        error_format(&call->error, ERROR_INPUT,
                     "the front end is a null pointer; give that of slamd_frontend_open");
        return SLAMD_BAD_INPUT;
    }
    call->previous_log = log_use(frontend->log);
    call->previous_locale = uselocale(frontend->locale);
    call->previous_cuda_context = cuda_context_save(&frontend->cuda);
    return result_queue_status(frontend->results, &call->error);
}

static slamd_status call_end(call *call, slamd_status status) {
    slamd_frontend *frontend = call->frontend;
    if (status != SLAMD_OK) {
        thread_explanation.frontend = frontend;
        thread_explanation.error = call->error;
    }
    if (frontend && status != SLAMD_OK) {
        uv_mutex_lock(&frontend->explanation_lock);
        frontend->explanation = call->error;
        uv_mutex_unlock(&frontend->explanation_lock);
    }
    if (frontend) {
        cuda_context_restore(&frontend->cuda, call->previous_cuda_context);
        uselocale(call->previous_locale);
        log_use(call->previous_log);
    }
    return status;
}

/* The status is read again under the lock, since another thread may have finished the session meanwhile. */
static slamd_status input_call_begin(call *call, slamd_frontend *frontend) {
    slamd_status status = call_begin(call, frontend);
    if (!frontend)
        return status;
    uv_mutex_lock(&frontend->input_lock);
    return result_queue_status(frontend->results, &call->error);
}

static slamd_status input_call_end(call *call, slamd_status status) {
    if (call->frontend)
        uv_mutex_unlock(&call->frontend->input_lock);
    return call_end(call, status);
}

static library_session *frontend_session(const slamd_frontend *frontend) {
    return frontend && frontend->input ? frame_input_session(frontend->input) : NULL;
}

static void log_forward(void *context, bool is_warning, const char *text) {
    const slamd_frontend_options *options = context;
    options->log(options->log_context, is_warning ? SLAMD_LOG_WARNING : SLAMD_LOG_INFO, text);
}

static bool queue_length_is_valid(int32_t length) {
    return length >= 0 && length <= SLAMD_MAX_QUEUE;
}

static int frontend_queue_length(const slamd_frontend *frontend) {
    int32_t length = frontend->options.queue;
    return length != 0 && queue_length_is_valid(length) ? length : SLAMD_DEFAULT_QUEUE;
}

/* All that a call needs to begin and end. NULL if memory is out. */
static slamd_frontend *frontend_create(const slamd_frontend_options *options) {
    slamd_frontend *frontend = calloc(1, sizeof *frontend);
    if (!frontend)
        return NULL;
    frontend->options = options ? *options : (slamd_frontend_options){0};
    frontend->log = log_sink_open(frontend->options.log ? log_forward : NULL, &frontend->options);
    frontend->locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!frontend->log || !frontend->locale || !memory_hold_reserve(SESSION_RESERVE_BYTES)) {
        if (frontend->locale)
            freelocale(frontend->locale);
        log_sink_close(frontend->log);
        free(frontend);
        return NULL;
    }
    frontend->cuda = cuda_context_guard_open();
    frontend->results = result_queue_open(frontend_queue_length(frontend));
    uv_mutex_init(&frontend->input_lock);
    uv_mutex_init(&frontend->explanation_lock);
    return frontend;
}

static bool options_check(const slamd_frontend_options *options, error *error) {
    if (options->topics & ~FRAME_TOPICS)
        return error_set(error, ERROR_CONFIG,
                         "the options name a topic that libslamd " SLAMD_VERSION
                         " does not have; join SLAMD_TOPIC_ constants with |");
    return queue_length_is_valid(options->queue) ||
           error_set(error, ERROR_CONFIG,
                     "the queue is %" PRId32 "; give up to %d frames, or 0 for the default", options->queue,
                     SLAMD_MAX_QUEUE);
}

/* Sets `sizes` as session_find_sizes does. */
static slamd_status frontend_configure(slamd_frontend *frontend, const char *config, image sizes[SIDES],
                                       error *error) {
    if (!options_check(&frontend->options, error))
        return SLAMD_BAD_OPTIONS;
    if (!config) {
        error_format(error, ERROR_CONFIG, "the config is a null pointer; give YAML text, or a config's path");
        return SLAMD_BAD_CONFIG;
    }
    frontend->config = config_load_for_library(config, error);
    bool is_described = frontend->options.awaits_description;
    sizes[LEFT] = sizes[RIGHT] = (image){0};
    if (!frontend->config || (!is_described && !session_find_sizes(frontend->config, sizes, error)))
        return error->code == ERROR_DEVICE ? SLAMD_NO_RESOURCES : SLAMD_BAD_CONFIG;
    if (!input_files_check_run(&(input_files){.config = frontend->config}, error))
        return SLAMD_BAD_OUTPUT;
    frontend->config_yaml = config_to_yaml(frontend->config);
    frontend->input = frame_input_open(&(session_setup){
        .config = frontend->config,
        .results = frontend->results,
        .queue_length = frontend_queue_length(frontend),
        .topics = frontend->options.topics ? frontend->options.topics : DEFAULT_TOPICS,
        .is_live = frontend->options.is_live,
        .description = is_described ? &frontend->description : NULL,
    });
    return SLAMD_OK;
}

slamd_status slamd_frontend_open(const char *config, const slamd_frontend_options *options,
                                 slamd_frontend **result) {
    call call;
    if (!result) {
        call_begin(&call, NULL);
        return call_end(&call, SLAMD_BAD_INPUT);
    }
    slamd_frontend *frontend = *result = frontend_create(options);
    call_begin(&call, frontend);
    image sizes[SIDES];
    slamd_status status =
        frontend ? frontend_configure(frontend, config, sizes, &call.error) : SLAMD_NO_RESOURCES;
    if (!memory_release_reserve()) {
        error_format(&call.error, ERROR_DEVICE, OUT_OF_MEMORY);
        status = SLAMD_NO_RESOURCES;
    }
    if (status == SLAMD_OK && sizes[LEFT].width > 0)
        status = frame_input_start(frontend->input, sizes, &call.error);
    if (frontend && status != SLAMD_OK)
        result_queue_end(frontend->results, status, &call.error);
    return call_end(&call, status);
}

slamd_status slamd_frontend_describe(slamd_frontend *frontend, const slamd_description *description,
                                     const slamd_image *images, size_t image_count) {
    call call;
    slamd_status status = input_call_begin(&call, frontend);
    if (status == SLAMD_OK)
        status = frame_input_describe(frontend->input, description, images, image_count, &call.error);
    return input_call_end(&call, status);
}

slamd_status slamd_frontend_select(slamd_frontend *frontend, uint32_t topics) {
    call call;
    slamd_status status = input_call_begin(&call, frontend);
    if (status == SLAMD_OK)
        status = frame_input_select(frontend->input, topics, &call.error);
    return input_call_end(&call, status);
}

slamd_status slamd_frontend_skip(slamd_frontend *frontend, uint32_t count) {
    call call;
    slamd_status status = input_call_begin(&call, frontend);
    if (status == SLAMD_OK)
        frame_input_count_skipped(frontend->input, count);
    return input_call_end(&call, status);
}

slamd_status slamd_frontend_push_imu(slamd_frontend *frontend, int64_t time_ns, const double gyro[3],
                                     const double accel[3]) {
    call call;
    slamd_status status = call_begin(&call, frontend);
    if (status == SLAMD_OK)
        status = frame_input_push_imu(frontend->input, time_ns, gyro, accel, &call.error);
    return call_end(&call, status);
}

slamd_status slamd_frontend_push(slamd_frontend *frontend, int64_t time_ns, const slamd_image *images,
                                 size_t image_count) {
    call call;
    slamd_status status = input_call_begin(&call, frontend);
    if (status == SLAMD_OK)
        status = frame_input_push(frontend->input, time_ns, images, image_count, false, &call.error);
    return input_call_end(&call, status);
}

slamd_status slamd_frontend_push_image(slamd_frontend *frontend, uint32_t camera, int64_t time_ns,
                                       const slamd_image *image) {
    call call;
    slamd_status status = input_call_begin(&call, frontend);
    if (status == SLAMD_OK)
        status = frame_input_push_image(frontend->input, camera, time_ns, image, &call.error);
    return input_call_end(&call, status);
}

static bool frame_pointer_check(const slamd_frame **frame, error *error) {
    if (frame)
        *frame = NULL;
    return frame || error_set(error, ERROR_INPUT,
                              "the place for the frame is a null pointer; give a pointer's address");
}

static slamd_status frontend_take(slamd_frontend *frontend, int timeout_ms, const slamd_frame **frame,
                                  error *error) {
    if (timeout_ms < 0 && frontend_session(frontend))
        session_help(frontend_session(frontend));
    queued_result *result;
    slamd_status status = result_queue_take(frontend->results, timeout_ms, &result, error);
    if (status == SLAMD_OK)
        *frame = session_show_result(frontend_session(frontend), result);
    else if (frontend_session(frontend))
        session_show_status(frontend_session(frontend));
    return status;
}

slamd_status slamd_frontend_next(slamd_frontend *frontend, int timeout_ms, const slamd_frame **frame) {
    call call;
    slamd_status status = call_begin(&call, frontend);
    if (!frame_pointer_check(frame, &call.error))
        status = SLAMD_BAD_INPUT;
    else if (frontend)
        status = frontend_take(frontend, timeout_ms, frame, &call.error);
    return call_end(&call, status);
}

slamd_status slamd_frontend_track(slamd_frontend *frontend, int64_t time_ns, const slamd_image *images,
                                  size_t image_count, int timeout_ms, const slamd_frame **frame) {
    call call;
    slamd_status status = input_call_begin(&call, frontend);
    if (!frame_pointer_check(frame, &call.error))
        status = SLAMD_BAD_INPUT;
    if (status == SLAMD_OK)
        status = frame_input_push(frontend->input, time_ns, images, image_count, true, &call.error);
    if (status == SLAMD_OK)
        status = frontend_take(frontend, timeout_ms, frame, &call.error);
    return input_call_end(&call, status);
}

int slamd_frontend_in_flight(slamd_frontend *frontend) {
    return frontend ? result_queue_count(frontend->results).in_flight : 0;
}

slamd_status slamd_frontend_flush(slamd_frontend *frontend) {
    call call;
    slamd_status status = call_begin(&call, frontend);
    if (frontend_session(frontend)) {
        session_flush(frontend_session(frontend));
        status = result_queue_status(frontend->results, &call.error);
    }
    return call_end(&call, status);
}

slamd_status slamd_frontend_new_segment(slamd_frontend *frontend) {
    call call;
    slamd_status status = input_call_begin(&call, frontend);
    if (status == SLAMD_OK)
        frame_input_new_segment(frontend->input);
    return input_call_end(&call, status);
}

slamd_status slamd_frontend_finish(slamd_frontend *frontend) {
    call call;
    slamd_status status = input_call_begin(&call, frontend);
    if (frontend && frontend->input) {
        frame_input_finish(frontend->input);
        status = result_queue_status(frontend->results, &call.error);
    }
    return input_call_end(&call, status == SLAMD_FINISHED || status == SLAMD_STOPPED ? SLAMD_OK : status);
}

void slamd_frontend_stop(slamd_frontend *frontend) {
    if (frontend && frontend->input)
        frame_input_stop(frontend->input);
}

bool slamd_frontend_is_usable(slamd_frontend *frontend) {
    error cause;
    return frontend && result_queue_status(frontend->results, &cause) == SLAMD_OK;
}

const char *slamd_frontend_explain(const slamd_frontend *frontend) {
    if (thread_explanation.frontend == frontend)
        return thread_explanation.error.message;
    return frontend ? frontend->explanation.message : "the front end is a null pointer";
}

const slamd_session *slamd_frontend_session(slamd_frontend *frontend) {
    return frontend_session(frontend) ? session_show_status(frontend_session(frontend)) : NULL;
}

const char *slamd_frontend_config(const slamd_frontend *frontend) {
    return frontend ? frontend->config_yaml : NULL;
}

/* Subscribers who have not come by now are not waited for. */
void slamd_frontend_close(slamd_frontend *frontend) {
    if (!frontend)
        return;
    if (frontend_session(frontend) && session_awaits_subscribers(frontend_session(frontend)))
        slamd_frontend_stop(frontend);
    call call;
    bool was_usable = call_begin(&call, frontend) == SLAMD_OK;
    if (slamd_frontend_finish(frontend) != SLAMD_OK && was_usable)
        log_warning("%s", slamd_frontend_explain(frontend));
    frame_input_close(frontend->input);
    result_queue_close(frontend->results);
    free(frontend->config_yaml);
    config_free(frontend->config);
    call_end(&call, SLAMD_OK);
    if (thread_explanation.frontend == frontend)
        thread_explanation.frontend = NULL;
    log_sink_close(frontend->log);
    cuda_context_guard_close(&frontend->cuda);
    freelocale(frontend->locale);
    uv_mutex_destroy(&frontend->explanation_lock);
    uv_mutex_destroy(&frontend->input_lock);
    free(frontend);
}

const char *slamd_frontend_version(void) {
    return SLAMD_VERSION;
}
