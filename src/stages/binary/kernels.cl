#include "stages/binary/kernels.h"
