#include "odometry/health/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

finding *findings_add(pose_estimate *pose, const char *code, const char *format, ...) {
    for (int i = 0; i < pose->finding_count; i++) {
        if (strcmp(pose->findings[i].code, code) == 0)
            return NULL;
    }
    finding *added = &pose->findings[pose->finding_count++];
    added->code = code;
    added->is_corrected = false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(added->text, sizeof added->text, format, arguments);
    va_end(arguments);
    return added;
}
