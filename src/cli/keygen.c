/* slamd keygen NAME */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "daemon/stop.h"
#include "wire/keys.h"

/* Leaves out a suffix that the user has added already. */
static int name_stem_length(const char *name) {
    const char *dot = strrchr(name, '.');
    bool has_suffix = dot && (strcmp(dot, PUBLIC_KEY_SUFFIX) == 0 || strcmp(dot, SECRET_KEY_SUFFIX) == 0);
    return (int)(has_suffix ? (size_t)(dot - name) : strlen(name));
}

static void next_steps_print(const char *public_path, const char *secret_path) {
    printf("Wrote the public key %s, and the secret key %s, which only you can read.\n\n"
           "If the pair is slamd's, set security.key to the secret key, and copy the public one to\n"
           "each client, for its --server-key.\n"
           "If it is a client's, add the public key to slamd's security.clients, and give the client\n"
           "the secret one as its --key.\n",
           public_path, secret_path);
}

int command_keygen(int argc, char **argv) {
    const char *name = "";
    const syntax syntax = {
        .command = "slamd keygen",
        .usage = "NAME",
        .about = "Writes a new CURVE key pair: NAME" PUBLIC_KEY_SUFFIX
                 ", to hand out, and NAME" SECRET_KEY_SUFFIX ", to keep.\n"
                 "Make one pair for slamd (security.key) and one for each client (security.clients).",
        .operand = &name,
    };
    int exit_code = 0;
    if (!arguments_parse(&syntax, argc, argv, &exit_code))
        return exit_code;
    error error;
    int length = name_stem_length(name);
    if (length == 0 || name[length - 1] == '/') {
        error_format(&error, ERROR_CONFIG, "give the pair a name, as in `slamd keygen keys/robot`");
        return log_error(&error);
    }
    char *public_path = memory_print("%.*s" PUBLIC_KEY_SUFFIX, length, name);
    char *secret_path = memory_print("%.*s" SECRET_KEY_SUFFIX, length, name);
    stop_hold(true); /* a signal must not leave half a pair */
    if (key_pair_create(public_path, secret_path, &error))
        next_steps_print(public_path, secret_path);
    else
        exit_code = log_error(&error);
    free(public_path);
    free(secret_path);
    return exit_code;
}
