/* An OAK's factory calibration, as DepthAI dumps it. cameraData lists [socket, camera]. Each camera's
 * extrinsics, and the IMU's, take its coordinates to those of camera toCameraSocket, in centimetres. The last
 * camera has -1 there. */
#include "camera/calibration_format.h"
#include "camera/lens_fields.h"

enum { PERSPECTIVE, FISHEYE }; /* as cameraType */
enum { USUAL_LEFT_SOCKET = 1, USUAL_RIGHT_SOCKET };

static bool recognise(const text_file *file) {
    return text_contains(file, "\"cameraData\"");
}

/* `link` is where the socket was named, for a message. */
static bool find_camera(const field *root, double socket, const location *link, field *camera, error *error) {
    field list = field_child(root, "cameraData");
    for (int i = 0; i < field_item_count(&list); i++) {
        field entry = field_item(&list, i), number = field_item(&entry, 0);
        double own;
        if (!field_numbers(&number, &own, 1, error))
            return false;
        *camera = field_item(&entry, 1);
        if (own == socket)
            return true;
    }
    return location_refuse(link, error,
                           "needs the camera in socket %g, which cameraData lacks; use the file of a stereo "
                           "camera, or name two sockets in camera.pair",
                           socket);
}

/* The translation is the design's where none was measured. */
static bool read_link(const field *extrinsics, pose *link, error *error) {
    field rotation = field_child(extrinsics, "rotationMatrix"),
          measured = field_child(extrinsics, "translation"),
          designed = field_child(extrinsics, "specTranslation");
    if (!field_numbers(&rotation, link->rotation, 9, error) ||
        !location_check_rotation(&rotation.location, link->rotation, error) ||
        !field_scalars(&measured, 1, "x y z", link->translation, error) ||
        (numbers_are_zero(link->translation, 3) &&
         !field_scalars(&designed, 1, "?x ?y ?z", link->translation, error)))
        return false;
    for (int i = 0; i < 3; i++)
        link->translation[i] /= 100;
    return true;
}

/* Follows the links from a sensor's extrinsics to the last camera. `*last` is the sensor's own socket, and
 * becomes that camera's. */
static bool follow_links(const field *root, field extrinsics, pose *last_from_sensor, double *last,
                         error *error) {
    *last_from_sensor = (pose){.rotation = ROTATION_IDENTITY};
    for (int i = 0; i < CALIBRATION_MAX_CAMERAS; i++) {
        field target = field_child(&extrinsics, "toCameraSocket"), camera;
        double socket;
        pose link;
        if (!field_numbers(&target, &socket, 1, error))
            return false;
        if (socket < 0)
            return true;
        if (!read_link(&extrinsics, &link, error) ||
            !find_camera(root, socket, &target.location, &camera, error))
            return false;
        *last_from_sensor = pose_multiply(&link, last_from_sensor);
        *last = socket;
        extrinsics = field_child(&camera, "extrinsics");
    }
    return location_refuse(&extrinsics.location, error,
                           "leads from camera to camera in a circle; dump the calibration again");
}

typedef struct placed_camera {
    field camera;
    double last; /* the socket that its links end at */
    pose last_from_camera;
} placed_camera;

static bool place_camera(const calibration_input *input, int side, placed_camera *placed, error *error) {
    const calibration_options *options = input->options;
    field section = field_child(input->roots, "stereoRectificationData");
    double socket = -1;
    if (!field_scalars(&section, 1, side ? "?rightCameraSocket" : "?leftCameraSocket", &socket, error))
        return false;
    placed->last = options->has_pair ? options->pair[side]
                   : socket >= 0     ? socket
                   : side            ? USUAL_RIGHT_SOCKET
                                     : USUAL_LEFT_SOCKET;
    return find_camera(input->roots, placed->last, &(location){input->files->path, 0, "the stereo pair"},
                       &placed->camera, error) &&
           follow_links(input->roots, field_child(&placed->camera, "extrinsics"), &placed->last_from_camera,
                        &placed->last, error);
}

static bool read_lens(const field *camera, lens *lens, error *error) {
    field type = field_child(camera, "cameraType"), coefficients = field_child(camera, "distortionCoeff");
    double kind = PERSPECTIVE, values[FIELD_MAX_NUMBERS] = {0};
    int count;
    if ((type.node && !field_numbers(&type, &kind, 1, error)) ||
        !lens_read_matrix(lens, field_child(camera, "intrinsicMatrix"), error) ||
        !field_list(&coefficients, values, &count, error))
        return false;
    if (kind != PERSPECTIVE && kind != FISHEYE)
        return location_refuse(
            &type.location, error,
            "is %g, which slamd does not support; calibrate as perspective (0) or fisheye (1)", kind);
    /* A fisheye's four coefficients are padded to a pinhole's 14. */
    return lens_set_distortion(lens, kind == FISHEYE ? "equidistant" : "radtan", &type.location, values,
                               kind == FISHEYE && count > 4 ? 4 : count, &coefficients.location, error);
}

/* The camera's other modes scale the whole image down, or leave out rows at its top and bottom: 800 to 720,
 * and 480 to 400. The arithmetic is DepthAI's. */
static void fit_to_mode(image wanted, image *size, lens *lens) {
    bool is_scaled = wanted.width > 0 && wanted.width < size->width &&
                     wanted.width * size->height == wanted.height * size->width;
    bool is_cropped = wanted.width == size->width && size->height - wanted.height == 80;
    if (!is_scaled && !is_cropped)
        return;
    double scale = (double)wanted.width / size->width;
    lens_crop_and_scale(lens, (double[]){0, is_cropped ? (size->height - wanted.height) / 2.0 : 0},
                        (double[]){scale, scale});
    *size = wanted;
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    placed_camera placed[2];
    for (int side = 0; side < 2; side++) {
        const field *camera = &placed[side].camera;
        if (!place_camera(input, side, &placed[side], error) ||
            !read_lens(camera, &stereo->lenses[side], error) ||
            !stereo_model_read_size(stereo, side, field_child(camera, "width"), field_child(camera, "height"),
                                    error))
            return false;
        fit_to_mode(calibration_wanted_size(input->options, side), &stereo->sizes[side],
                    &stereo->lenses[side]);
    }
    field extrinsics = field_child(&placed[LEFT].camera, "extrinsics");
    if (placed[LEFT].last != placed[RIGHT].last)
        return location_refuse(&extrinsics.location, error,
                               "does not link the two cameras; calibrate them together");
    stereo->has_modes = true;
    return stereo_model_set_poses(stereo,
                                  (pose[]){placed[LEFT].last_from_camera, placed[RIGHT].last_from_camera},
                                  &extrinsics.location, error);
}

static bool read_mounting(const calibration_input *input, rig *rig, error *error) {
    field extrinsics = field_child(input->roots, "imuExtrinsics");
    placed_camera left;
    pose last_from_imu;
    double last = -1;
    if (!extrinsics.node)
        return true;
    if (!place_camera(input, LEFT, &left, error) ||
        !follow_links(input->roots, extrinsics, &last_from_imu, &last, error))
        return false;
    if (last != left.last) /* many files leave the IMU unlinked */
        return true;
    pose imu_from_left = pose_relative(&last_from_imu, &left.last_from_camera);
    rig_set_imu(rig, &imu_from_left);
    return true;
}

const calibration_format calibration_depthai = {
    .name = "DepthAI's JSON",
    .has_numbered_cameras = true,
    .min_files = 1,
    .max_files = 1,
    .recognise = recognise,
    .load = syntax_load_yaml,
    .read = read_files,
    .read_mounting = read_mounting,
};
