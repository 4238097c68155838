/* Loads each syntax that calibrations use as a YAML document with the file's line numbers, so that
 * camera/field.h reads them all. Private to camera. */
#pragma once

#include "camera/field.h"

/* These recognise a format, and need no valid YAML. They say whether the file has one of the keys: at its top
 * level, there with a mapping or a list as its value, or at any depth. */
bool text_has_key(const text_file *file, const char *keys);
bool text_has_collection(const text_file *file, const char *keys);
bool text_has_nested_key(const text_file *file, const char *keys);

/* Whether the text is anywhere in the file, in any letter case. For JSON and XML, which may be one line. */
bool text_contains(const text_file *file, const char *text);

/* On success the caller deletes `document`. */
bool syntax_load_yaml(const text_file *file, yaml_document_t *document, error *error); /* and JSON */
bool syntax_load_xml(const text_file *file, yaml_document_t *document,
                     error *error); /* as cv::FileStorage writes it */
bool syntax_load_ini(const text_file *file, yaml_document_t *document,
                     error *error); /* a mapping of sections */
/* ROS's ost.txt: a list of cameras, each a mapping with the name of its own section as `camera_name`. */
bool syntax_load_ost(const text_file *file, yaml_document_t *document, error *error);
