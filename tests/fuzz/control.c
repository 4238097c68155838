/* A control request as the socket gets it, and the same bytes as the words of `slamd ctl`. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "daemon/control/reply.h"
#include "daemon/control/request.h"
#include "fuzz.h"

/* Whatever the refusal quotes, a client must be able to read it. */
static void require_readable_refusal(const error *error) {
    fuzz_require_refusal(error, ERROR_CONFIG);
    char *text = reply_refusal(error);
    json_t *reply = text ? json_loads(text, 0, NULL) : NULL;
    fuzz_require(json_is_false(json_object_get(reply, "ok")) &&
                 json_is_string(json_object_get(reply, "error")));
    json_decref(reply);
    free(text);
}

static bool try_request(const char *text, size_t size) {
    request request;
    error error = {0};
    if (!request_parse(text, size, &request, &error)) {
        require_readable_refusal(&error);
        return false;
    }
    fuzz_require(request.kind < REQUEST_KINDS);
    fuzz_require(request.kind != REQUEST_STEP ||
                 (request.number >= 1 && request.number <= REQUEST_MAX_STEPS));
    fuzz_require(request.speed == 0 || (request.speed >= 0.001 && request.speed <= 1e6));
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_request((const char *)data, size);
    char *words = memcpy(memory_zeroed(size + 1, 1), data, size), *value = words;
    const char *command = strsep(&value, " ");
    error error = {0};
    char *text = request_compose(command, value, &error);
    if (text)
        fuzz_require(try_request(text, strlen(text)));
    else
        require_readable_refusal(&error);
    free(text);
    free(words);
    return 0;
}
