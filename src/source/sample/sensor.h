/* What a real camera does to the rendered light: it changes its exposure and adds noise. Keeps no state. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "image/image.h"

typedef struct sensor {
    double noise_greys; /* the standard deviation at mid-grey */
    bool changes_exposure;
} sensor;

/* Changes `target` in place. The exposure repeats with each lap, and the noise does not. */
void sensor_record(const sensor *sensor, int64_t index, int side, const image *target);
