/* The subcommands. Each takes the arguments after its name and returns the process's exit code. */
#pragma once

int command_run(int argc, char **argv);
int command_check(int argc, char **argv);
int command_devices(int argc, char **argv);
int command_listen(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_sample(int argc, char **argv);
int command_match(int argc, char **argv);
int command_ctl(int argc, char **argv);
int command_replay(int argc, char **argv);
int command_info(int argc, char **argv);
int command_keygen(int argc, char **argv);
