/* slamd [CONFIG.yaml] [INPUT] */
#include "base/log.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "daemon/daemon.h"

static const syntax SYNTAX = {
    .command = "slamd",
    .usage = "[CONFIG.yaml] [INPUT] [FLAG]...\n       slamd COMMAND [ARGUMENT]...",
    .about = "Plays stereo pairs, and publishes their pyramids, features, stereo depth, tracks, poses\n"
             "and keyframes over ZeroMQ.\n"
             "INPUT is a dataset's folder, a ROS bag, a recording, a V4L2 camera, or Y4M video from a file\n"
             "or `-`. Without one, the config's source or the rendered sample plays.\n"
             "\n"
             "Commands, each with its own --help:\n"
             "  check                check the config, input, rig, device and endpoints without running\n"
             "  devices              list every device, and the kernels chosen for it\n"
             "  listen               subscribe, and print a line a frame\n"
             "  bench                time a pair from host pixels to host results\n"
             "  sample               write the rendered sample as a dataset\n"
             "  match                match two images by their features, and draw the matches\n"
             "  ctl                  pause, step, seek, stop or ask a running slamd\n"
             "  replay               publish a recording as it was published\n"
             "  info                 say what a recording holds, and whether it is damaged\n"
             "  keygen               make a key pair for encrypted endpoints\n"
             "  help [COMMAND]       show this text, or a command's\n"
             "  version, --version   print the version",
};

int command_run(int argc, char **argv) {
    int exit_code;
    config *config = arguments_load_config(&SYNTAX, argc, argv, &exit_code);
    error error;
    if (config && !daemon_run(config, &error))
        exit_code = log_error(&error);
    config_free(config);
    return exit_code;
}
