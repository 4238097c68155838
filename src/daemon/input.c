#include "daemon/input.h"

source *input_open(const config *config, error *error) {
    return source_open(config, error);
}
