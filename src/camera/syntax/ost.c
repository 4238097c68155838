/* The Videre INI of ROS's ost.txt, which no INI parser reads: a key is a line of words, and its numbers are
 * on the lines below. Each camera starts with the section [image]. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "camera/syntax/builder.h"
#include "camera/syntax/syntax.h"

bool syntax_load_ost(const text_file *file, yaml_document_t *document, error *error) {
    document_builder builder = builder_start(file, document, error);
    int cameras = builder_add_list(&builder), camera = 0, numbers = 0;
    for (int i = 0; i < file->line_count; i++) {
        const char *line = file->lines[i] + strspn(file->lines[i], " \t");
        builder.line = i + 1;
        if (strncasecmp(line, "[image]", strlen("[image]")) == 0) {
            camera = builder_add_mapping(&builder);
            builder_append(&builder, cameras, camera);
            numbers = 0;
        } else if (!camera || !*line || strchr("#;", *line)) {
            continue;
        } else if (*line == '[') {
            if (strncasecmp(line, "[externals]", strlen("[externals]")) != 0)
                builder_put(&builder, camera, "camera_name",
                            builder_add_text(&builder, line + 1, strcspn(line + 1, "]")));
            numbers = 0;
        } else if (isalpha((unsigned char)*line)) {
            int length = (int)strlen(line);
            while (isblank((unsigned char)line[length - 1]))
                length--;
            char key[64];
            snprintf(key, sizeof key, "%.*s", length, line);
            numbers = builder_add_list(&builder);
            builder_put(&builder, camera, key, numbers);
        } else if (numbers) {
            builder_append_words(&builder, numbers, line);
        } else {
            builder_refuse(&builder, "these numbers have no name", "restore the line above them");
        }
    }
    return builder_finish(&builder);
}
