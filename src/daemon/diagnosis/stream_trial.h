/* The trial of a stream, whose pairs come once and in order. It uses up the stream, and waits for a camera or
 * a pipe for a few seconds at most. Otherwise as trial_run and trial_show. */
#pragma once

#include "daemon/diagnosis/trial.h"

bool stream_trial_run(const stages *stages, findings *findings, exhibit *exhibit, error *error);
bool stream_trial_show(const stages *stages, exhibit *exhibit, error *error);
