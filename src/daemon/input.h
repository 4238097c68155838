/* Opens the input that a config names. */
#pragma once

#include "source/source.h"

/* As source_open, and the input may be one of slamd's recordings. */
source *input_open(const config *config, error *error);
