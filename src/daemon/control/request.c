#include "daemon/control/request.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* As source.speed. */
#define SLOWEST 0.001
#define FASTEST 1e6

#define LARGEST_EXACT_REAL 0x1p53
#define COMMAND_LIST "status, pause, play, step, seek, reset, speed or stop"

static const struct {
    const char *name;
    const char *key; /* of its value; NULL if it has none */
} COMMANDS[REQUEST_KINDS] = {
    [REQUEST_STATUS] = {"status", NULL}, [REQUEST_PAUSE] = {"pause", NULL},
    [REQUEST_PLAY] = {"play", NULL},     [REQUEST_STEP] = {"step", "count"},
    [REQUEST_SEEK] = {"seek", "index"},  [REQUEST_SPEED] = {"speed", "speed"},
    [REQUEST_RESET] = {"reset", NULL},   [REQUEST_STOP] = {"stop", NULL},
};

static bool kind_find(const char *name, request_kind *kind, error *error) {
    for (*kind = 0; *kind < REQUEST_KINDS; ++*kind)
        if (strcmp(name, COMMANDS[*kind].name) == 0)
            return true;
    return error_set(error, ERROR_CONFIG, "unknown command '%.40s'; use " COMMAND_LIST, name);
}

/* Some languages write every number with a fraction. */
static bool whole_number_read(const json_t *value, int64_t *number) {
    double real = json_real_value(value);
    bool is_whole_real = json_is_real(value) && fabs(real) <= LARGEST_EXACT_REAL && real == floor(real);
    *number = is_whole_real ? (int64_t)real : json_integer_value(value);
    return is_whole_real || json_is_integer(value);
}

/* `value` is NULL if the request has none. */
static bool request_read_value(request *request, const json_t *value, error *error) {
    switch (request->kind) {
    case REQUEST_STEP:
        request->number = 1;
        return !value ||
               (whole_number_read(value, &request->number) && request->number >= 1 &&
                request->number <= REQUEST_MAX_STEPS) ||
               error_set(error, ERROR_CONFIG, "step's count must be a whole number from 1 to %" PRId64,
                         REQUEST_MAX_STEPS);
    case REQUEST_SEEK:
        return whole_number_read(value, &request->number) ||
               error_set(error, ERROR_CONFIG, "seek needs an index, which is a whole number: a Frame.index");
    case REQUEST_SPEED:
        request->speed = json_number_value(value);
        return (json_is_string(value) && strcmp(json_string_value(value), "max") == 0) ||
               (request->speed >= SLOWEST && request->speed <= FASTEST) ||
               error_set(error, ERROR_CONFIG, "speed needs a speed, which is max or a number from %g to %.0f",
                         SLOWEST, FASTEST);
    default:
        return true;
    }
}

static bool request_read(request *request, json_t *root, error *error) {
    *request = (struct request){0};
    const char *name = json_string_value(json_object_get(root, "command"));
    if (!name)
        return error_set(error, ERROR_CONFIG,
                         "a request is a JSON object whose \"command\" is " COMMAND_LIST);
    if (!kind_find(name, &request->kind, error))
        return false;
    const char *own_key = COMMANDS[request->kind].key;
    for (void *entry = json_object_iter(root); entry; entry = json_object_iter_next(root, entry)) {
        const char *key = json_object_iter_key(entry);
        if (strcmp(key, "command") != 0 && !(own_key && strcmp(key, own_key) == 0))
            return error_set(error, ERROR_CONFIG, "unknown key '%.40s'; %s takes %s", key, name,
                             own_key ? own_key : "no value");
    }
    return request_read_value(request, own_key ? json_object_get(root, own_key) : NULL, error);
}

bool request_parse(const char *text, size_t size, request *request, error *error) {
    json_error_t fault;
    json_t *root = json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault);
    if (!root)
        return error_set(error, ERROR_CONFIG,
                         "not JSON: %s; send an object such as {\"command\": \"status\"}", fault.text);
    bool is_sound = request_read(request, root, error);
    json_decref(root);
    return is_sound;
}

/* A shell's numbers are freer than JSON's, as in .5 and 007. */
static json_t *word_to_json(const char *word) {
    char *end;
    errno = 0;
    json_int_t whole = strtoll(word, &end, 10);
    if (*word && !*end && errno == 0)
        return json_integer(whole);
    double real = strtod(word, &end);
    if (*word && !*end && isfinite(real))
        return json_real(real);
    return strcmp(word, "max") == 0 ? json_string(word) : json_null();
}

char *request_compose(const char *command, const char *value, error *error) {
    request request;
    if (!kind_find(command, &request.kind, error))
        return NULL;
    const char *key = COMMANDS[request.kind].key;
    if (value && !key) {
        error_format(error, ERROR_CONFIG, "%s takes no value; leave out '%s'", command, value);
        return NULL;
    }
    json_t *root = json_pack("{s:s}", "command", command);
    if (value)
        json_object_set_new(root, key, word_to_json(value));
    char *text = request_read(&request, root, error) ? json_dumps(root, 0) : NULL;
    json_decref(root);
    return text;
}
