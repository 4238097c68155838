/* Stands in for the OpenCL back end in a build without its headers. */
#include "compute/backend.h"

static void no_opencl_list(device_list *list) {
    device_reject(device_list_add(list, &opencl_backend, 0),
                  "this build has no OpenCL code. Install opencl-c-headers, and configure again with "
                  "-DSLAMD_OPENCL=ON");
}

const backend opencl_backend = {.name = "opencl", .list = no_opencl_list};
