#include "camera/lens_model.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "camera/camera_names.h"

/* A pinhole's projection goes with any distortion, so those words do not decide the model. ROS drivers leave
 * the list of coefficients empty for an ideal lens. */
static const struct {
    const char *words;
    distortion_model model;
} models[] = {
    {"|pinhole|perspective|rectified", {"", LENS_PINHOLE, 5, FIELD_COUNT(4) | LENS_RATIONAL_COUNTS}},
    {"radtan|radial-tangential|pinhole-radtan",
     {"radtan", LENS_PINHOLE, 4, FIELD_COUNT(5) | LENS_RATIONAL_COUNTS}},
    {"plumb_bob", {"plumb_bob", LENS_PINHOLE, 5, FIELD_COUNT(0) | LENS_RATIONAL_COUNTS}},
    {"rational_polynomial", {"rational_polynomial", LENS_PINHOLE, 8, FIELD_COUNT(0) | LENS_RATIONAL_COUNTS}},
    {"none", {"none", LENS_PINHOLE, 0, 0}},
    {"equidistant|equi|fisheye|pinhole-equi|opencv_fisheye|kannala_brandt|KannalaBrandt8|kb4",
     {"equidistant", LENS_EQUIDISTANT, 4, 0}},
};

static const distortion_model *find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (word_is_among(name, strlen(name), models[i].words))
            return &models[i].model;
    return NULL;
}

/* As a distortion's name, pinhole says that the coefficients are OpenCV's, if there are any. */
const distortion_model *distortion_model_find(const char *name, const location *location, error *error) {
    static const distortion_model pinhole = {"pinhole", LENS_PINHOLE, 0, LENS_ANY_COUNTS};
    bool is_pinhole = strcasecmp(name, "pinhole") == 0 && strcasestr(location->name, "distortion");
    const distortion_model *model = is_pinhole ? &pinhole : find(name);
    if (!model)
        (void)location_refuse(
            location, error,
            "is '%.40s', which slamd does not support here; calibrate as a pinhole with radial-tangential "
            "(radtan, plumb_bob), rational_polynomial or, for a fisheye, equidistant distortion. Give the "
            "unified model (omni), EUCM or double sphere as Kalibr or Basalt writes it",
            name);
    return model;
}

bool distortion_model_is_known(const char *name) {
    static const char *const words[] = {
        "omni",       "omnidir", "omnidirectional", "mei",     "ucm",     "eucm", "ds", "sphere", "fov",
        "scaramuzza", "ocam",    "equirectangular", "fisheye", "division"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (name_has(name, words[i]))
            return true;
    return find(name) != NULL;
}

typedef enum model_key_kind {
    NAMES_MODEL,
    NAMES_MODEL_OR_PRODUCT,
    IS_FISHEYE_FLAG, /* as OpenCV's calibration tutorial writes fisheye_model: 1 */
} model_key_kind;

/* Leaves `name` empty if the key says nothing of the lens. */
static bool read_name(const field *key, model_key_kind kind, const char **name, error *error) {
    *name = "";
    const char *text = key->node ? document_node_text(key->node) : NULL;
    if (!key->node || (kind != NAMES_MODEL && !text))
        return true;
    if (kind == IS_FISHEYE_FLAG)
        *name = word_is_among(text, strlen(text), "1|true|yes|on") ? "fisheye" : "";
    else if (kind == NAMES_MODEL || distortion_model_is_known(text))
        return field_text(key, name, error);
    return true;
}

const distortion_model *distortion_model_read(const field *sections, int count, error *error) {
    /* The first to name a distortion decides how many coefficients there are. */
    static const struct {
        const char *name;
        model_key_kind kind;
    } keys[] = {
        {"distortion_model", NAMES_MODEL},
        {"distortion_type", NAMES_MODEL},
        {"camera_model", NAMES_MODEL},
        {"projection_model", NAMES_MODEL},
        {"model_type", NAMES_MODEL},
        {"Camera.type", NAMES_MODEL},
        {"Camera.model", NAMES_MODEL_OR_PRODUCT},
        {"model", NAMES_MODEL_OR_PRODUCT},
        {"camera_type", NAMES_MODEL_OR_PRODUCT},
        {"lens_model", NAMES_MODEL_OR_PRODUCT},
        {"lens_type", NAMES_MODEL_OR_PRODUCT},
        {"fisheye_model", IS_FISHEYE_FLAG},
        {"fisheye", IS_FISHEYE_FLAG},
        {"is_fisheye", IS_FISHEYE_FLAG},
    };
    const distortion_model *chosen = &models[0].model;
    location chosen_location = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        for (const field *section = sections; section < sections + count; section++) {
            field key = field_child(section, keys[i].name);
            const char *name;
            const distortion_model *model = read_name(&key, keys[i].kind, &name, error)
                                                ? distortion_model_find(name, &key.location, error)
                                                : NULL;
            if (!model)
                return NULL;
            if (!*chosen->name) {
                chosen = model;
                chosen_location = key.location;
            } else if (*model->name && model->model != chosen->model) {
                (void)location_refuse(
                    &key.location, error,
                    "says '%s', but %s says %s, which is another lens model; remove the wrong one", name,
                    chosen_location.name, chosen->name);
                return NULL;
            }
        }
    }
    return chosen;
}
