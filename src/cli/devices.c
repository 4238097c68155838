/* slamd devices [--json] */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "compute/devices.h"

static void device_print(const device_info *device, bool is_default) {
    char *description = device_describe(device);
    printf("%s%s\n", description, is_default ? ": what `auto` picks" : "");
    free(description);
    if (device->name[0]) {
        printf("  type:     %s\n", device_type_name(device->type));
        if (device->platform[0])
            printf("  platform: %s, %s\n", device->platform, device->architecture);
        if (device->version[0])
            printf("  version:  %s\n", device->version);
    }
    for (int i = 0; i < device->limit_count; i++)
        printf("%s%s %" PRId64 "%s", i ? ", " : "  limits:   ", device->limits[i].name,
               device->limits[i].value, i + 1 == device->limit_count ? "\n" : "");
    if (device->problem[0]) {
        printf("  unusable: %s\n", device->problem);
        return;
    }
    for (int i = 0; i < device->kernel_count; i++) {
        const kernel_choice *choice = &device->kernels[i];
        printf("  %-9s %-17s %s", i ? "" : "kernels:", choice->kernel, choice->variant);
        if (choice->threads)
            printf(" (%d threads, %d bytes shared)", choice->threads, choice->shared_bytes);
        printf("\n");
    }
}

static json_t *device_json(const device_info *device, bool is_default) {
    json_t *limits = json_object(), *kernels = json_array();
    bool usable = !device->problem[0];
    for (int i = 0; i < device->limit_count; i++)
        json_object_set_new(limits, device->limits[i].name, json_integer(device->limits[i].value));
    for (int i = 0; usable && i < device->kernel_count; i++) {
        const kernel_choice *choice = &device->kernels[i];
        json_array_append_new(kernels, json_pack("{s:s, s:s, s:i, s:i}", "kernel", choice->kernel, "variant",
                                                 choice->variant, "threads", choice->threads, "shared_bytes",
                                                 choice->shared_bytes));
    }
    return json_pack("{s:s, s:s, s:s, s:s?, s:s, s:s, s:b, s:b, s:s?, s:o, s:o}", "selector",
                     device->selector, "name", device->name, "architecture", device->architecture, "type",
                     device->name[0] ? device_type_name(device->type) : NULL, "platform", device->platform,
                     "version", device->version, "usable", usable, "default", is_default, "reason",
                     usable ? NULL : device->problem, "limits", limits, "kernels", kernels);
}

int command_devices(int argc, char **argv) {
    const char *as_json = NULL;
    const flag flags[] = {{"--json", NULL, "print the devices as a JSON array", &as_json}};
    const syntax syntax = {
        .command = "slamd devices",
        .usage = "[CONFIG.yaml] [--json]",
        .about = "Lists every device, best first, with its selector and limits. Each runs the self-test, and "
                 "is shown\n"
                 "with the kernels chosen for it or the reason why it cannot be used.",
        .flags = flags,
        .flag_count = 1,
    };
    int exit_code = 0;
    config *config = arguments_load_config(&syntax, argc, argv, &exit_code);
    if (!config)
        return exit_code;
    device_list *list = devices_survey(config);
    json_t *array = json_array();
    bool found = false;
    for (int i = 0; i < list->count; i++) {
        const device_info *device = &list->devices[i];
        bool is_default = !found && !device->problem[0];
        found |= is_default;
        if (as_json)
            json_array_append_new(array, device_json(device, is_default));
        else
            device_print(device, is_default);
    }
    if (as_json) {
        json_dumpf(array, stdout, JSON_INDENT(2));
        printf("\n");
    }
    json_decref(array);
    free(list);
    config_free(config);
    return 0;
}
