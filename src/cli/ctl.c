/* slamd ctl COMMAND [VALUE] [--endpoint ENDPOINT] */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/printable.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "daemon/control/reply.h"
#include "daemon/control/request.h"
#include "wire/control/control.h"
#include "wire/control/folder.h"

#define TIMEOUT_S 3
#define LISTING_TIMEOUT_S 1

/* Returns the exit code. */
static int reply_print(const char *text) {
    json_t *reply = json_loads(text, 0, NULL), *ok = json_object_get(reply, "ok");
    const char *refusal = json_string_value(json_object_get(reply, "error"));
    int exit_code = json_is_true(ok) ? 0 : json_is_false(ok) && refusal ? ERROR_CONFIG : ERROR_OUTPUT;
    if (exit_code == ERROR_OUTPUT)
        log_info("the answer is not slamd's; check that the endpoint is its control.endpoint");
    else
        printable_line(stdout, "%s", text); /* its escapes are JSON's too */
    if (exit_code == ERROR_CONFIG)
        log_info("%s", refusal);
    json_decref(reply);
    return exit_code;
}

static int endpoint_command(const char *endpoint, const client_keys *keys, const char *request) {
    error error;
    char *reply = control_ask(endpoint, keys, request, TIMEOUT_S, &error);
    int exit_code = reply ? reply_print(reply) : log_error(&error);
    free(reply);
    return exit_code;
}

static void endpoint_describe(const char *endpoint) {
    char *text =
        control_ask(endpoint, &(client_keys){0}, "{\"command\": \"status\"}", LISTING_TIMEOUT_S, &(error){0});
    json_t *status = text ? json_loads(text, 0, NULL) : NULL;
    const char *input;
    int pid;
    if (status && json_unpack(status, "{s:i, s:s}", "pid", &pid, "input", &input) == 0)
        printable_line(stderr, "  pid %d  %s  --endpoint %s", pid, input, endpoint);
    else
        printable_line(stderr, "  no answer yet  --endpoint %s", endpoint);
    json_decref(status);
    free(text);
}

static int folder_command(const client_keys *keys, const char *request) {
    string_list endpoints;
    error error;
    if (!control_folder_list(&endpoints, &error))
        return log_error(&error);
    int exit_code = ERROR_CONFIG;
    if (endpoints.count == 1)
        exit_code = endpoint_command(endpoints.items[0], keys, request);
    else
        log_info("%d slamds are running, so none was sent the command; choose one:", endpoints.count);
    for (int i = 0; i < endpoints.count; i++) {
        if (endpoints.count > 1)
            endpoint_describe(endpoints.items[i]);
        free(endpoints.items[i]);
    }
    free(endpoints.items);
    return exit_code;
}

int command_ctl(int argc, char **argv) {
    const char *command = NULL, *value = NULL, *endpoint = NULL;
    client_keys keys = {0};
    const flag flags[] = {
        {"--endpoint", "ENDPOINT", "slamd's control.endpoint; needless if it has none, and runs alone",
         &endpoint},
        {"--key", "FILE", KEY_FLAG_HELP, &keys.key},
        {"--server-key", "FILE", SERVER_KEY_FLAG_HELP, &keys.server_key},
    };
    const syntax syntax = {
        .command = "slamd ctl",
        .usage = "COMMAND [VALUE] [FLAG]...",
        .about = "Sends a command to a running slamd or replay, and prints the reply as JSON.\n"
                 "\n"
                 "Commands:\n"
                 "  status               say what it is doing\n"
                 "  pause, play          hold the input, or go on\n"
                 "  step [N]             pause, and publish N more frames, by default 1\n"
                 "  seek N               go on from Frame.index N, in a new segment\n"
                 "  reset                start a new segment at the next frame\n"
                 "  speed X              times the recorded rate, or max\n"
                 "  stop                 end the run, as Ctrl-C does",
        .flags = flags,
        .flag_count = COUNT_OF(flags),
        .operand = &command,
        .second_operand = &value,
    };
    int exit_code;
    if (!arguments_parse(&syntax, argc, argv, &exit_code))
        return exit_code;
    if (!command) {
        log_info("which command? See `slamd ctl --help`");
        return ERROR_CONFIG;
    }
    error error;
    char *request = request_compose(command, value, &error),
         *refusal = request ? NULL : reply_refusal(&error);
    exit_code = !request   ? reply_print(refusal)
                : endpoint ? endpoint_command(endpoint, &keys, request)
                           : folder_command(&keys, request);
    free(refusal);
    free(request);
    return exit_code;
}
