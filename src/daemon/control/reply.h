/* The replies to control requests, as JSON text that the caller frees. docs/control.md has the format. */
#pragma once

#include "base/error.h"
#include "daemon/pipeline.h"

char *reply_status(const producer *producer, const pipeline_status *status);
char *reply_refusal(const error *error);
