/* Opens the input that a config names. */
#pragma once

#include "source/source.h"

/* As source_open. */
source *input_open(const config *config, error *error);
