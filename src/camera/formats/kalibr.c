/* Kalibr's camchain: cam0, cam1 and so on. T_a_b takes b's coordinates to a's, and each camera's T_cn_cnm1
 * takes those of the camera before it. OpenVINS's copies may have only T_cam_imu, or its inverse T_imu_cam.
 */
#include <stdio.h>

#include "base/memory.h"
#include "camera/calibration_format.h"
#include "camera/camera_pair.h"
#include "camera/lens_fields.h"
#include "camera/plausibility.h"

static bool recognise(const text_file *file) {
    return text_has_collection(file, "cam0|cam1|cam2");
}

static field find_camera(const field *root, int number) {
    char name[16];
    snprintf(name, sizeof name, "cam%d", number);
    return field_child(root, name);
}

static void list_topics(const field *root, camera_list *list) {
    for (int number = 0; number < CALIBRATION_MAX_CAMERAS; number++) {
        field camera = find_camera(root, number), topic = field_child(&camera, "rostopic");
        if (camera.node)
            camera_list_add(list, number, topic.node ? document_node_text(topic.node) : NULL);
    }
}

static bool read_camera(const field *camera, stereo_model *stereo, int side, error *error) {
    if (!camera->node)
        return location_refuse(&camera->location, error,
                               "is missing; slamd needs a chain of two cameras, calibrated together");
    return field_require(camera, error) && lens_read_section(&stereo->lenses[side], camera, error) &&
           stereo_model_read_resolution(stereo, side, field_child(camera, "resolution"), error);
}

/* Leaves in `transform` the one that it read. */
static bool read_camera_from_imu(const field *camera, field *transform, pose *result, error *error) {
    *transform = field_child(camera, "T_cam_imu");
    field inverse = field_child(camera, "T_imu_cam");
    if (transform->node || !inverse.node)
        return field_pose(transform, result, error);
    *transform = inverse;
    if (!field_pose(transform, result, error))
        return false;
    *result = pose_inverse(result);
    return true;
}

/* Cameras outside the pair may have any of Kalibr's models. */
static bool check_chain(const field *root, error *error) {
    static const field_shape shapes[] = {
        {"T_cam_imu", 16, FIELD_COUNT(12)},
        {"T_imu_cam", 16, FIELD_COUNT(12)},
        {"T_cn_cnm1", 16, FIELD_COUNT(12)},
        {"intrinsics", 4, FIELD_COUNT(5) | FIELD_COUNT(6)},
        {"distortion_coeffs", 4, FIELD_COUNT(1) | LENS_ANY_COUNTS},
        {"resolution", 2, 0},
        {"timeshift_cam_imu", 1, 0},
    };
    for (int number = 0; number < CALIBRATION_MAX_CAMERAS; number++) {
        field camera = find_camera(root, number);
        if (!field_check_shapes(&camera, shapes, COUNT_OF(shapes), error))
            return false;
    }
    return true;
}

static bool is_linked(const field *root, int first, int last) {
    for (int number = first + 1; number <= last; number++) {
        field camera = find_camera(root, number);
        if (!field_child(&camera, "T_cn_cnm1").node)
            return false;
    }
    return true;
}

/* Leaves in `transform` the last one that it read. */
static bool read_links(const field *root, int first, int last, field *transform, pose *last_from_first,
                       error *error) {
    for (int number = first + 1; number <= last; number++) {
        field camera = find_camera(root, number);
        *transform = field_child(&camera, "T_cn_cnm1");
        pose link;
        if (!field_pose(transform, &link, error))
            return false;
        *last_from_first = number == first + 1 ? link : pose_multiply(&link, last_from_first);
    }
    return true;
}

static void compare_with_imu_transforms(const calibration_input *input, const field cameras[2],
                                        const pose *left_from_right) {
    pose from_imu[2];
    field transform;
    error unused; /* they are optional */
    for (int side = 0; side < 2; side++)
        if (!read_camera_from_imu(&cameras[side], &transform, &from_imu[side], &unused))
            return;
    pose imu_from_right = pose_inverse(&from_imu[1]), implied = pose_multiply(&from_imu[0], &imu_from_right);
    plausibility_compare_rotations(left_from_right->rotation, "T_cn_cnm1", implied.rotation,
                                   "the cameras' transforms to the IMU", input->files->path,
                                   input->options->notes);
}

static bool choose_pair(const calibration_input *input, int numbers[2], error *error) {
    camera_list list = {0};
    list_topics(input->roots, &list);
    if (input->options->has_depth) {
        numbers[LEFT] = numbers[RIGHT] = camera_pair_choose_one(&list, input->options);
        return true;
    }
    return camera_pair_choose(&list, input->options, input->files->path, numbers, error);
}

/* Leaves in `transform` the last one that it read. */
static bool read_pose(const field *root, const int numbers[2], field *transform, pose *left_from_right,
                      error *error) {
    field cameras[2] = {find_camera(root, numbers[0]), find_camera(root, numbers[1])};
    /* The base is the earlier camera of the two, or else the IMU. */
    pose from_base[2] = {{.rotation = ROTATION_IDENTITY}, {.rotation = ROTATION_IDENTITY}};
    int later = numbers[1] > numbers[0], first = numbers[!later], last = numbers[later];
    *transform = cameras[later];
    bool ok = is_linked(root, first, last) || !field_child(&cameras[later], "T_cam_imu|T_imu_cam").node
                  ? read_links(root, first, last, transform, &from_base[later], error)
                  : read_camera_from_imu(&cameras[0], transform, &from_base[0], error) &&
                        read_camera_from_imu(&cameras[1], transform, &from_base[1], error);
    if (!ok)
        return false;
    pose base_from_right = pose_inverse(&from_base[1]);
    *left_from_right = pose_multiply(&from_base[0], &base_from_right);
    return true;
}

static void list_cameras(const field *root, camera_list *list) {
    list_topics(root, list);
    field transform;
    pose first_from_second;
    if (read_pose(root, (int[]){0, 1}, &transform, &first_from_second, &(error){0}))
        camera_list_note_order(list, &first_from_second);
}

static bool read_files(const calibration_input *input, stereo_model *stereo, error *error) {
    const field *root = input->roots;
    int numbers[2];
    if (!choose_pair(input, numbers, error))
        return false;
    field cameras[2] = {find_camera(root, numbers[0]), find_camera(root, numbers[1])}, transform;
    pose left_from_right;
    if (!read_camera(&cameras[0], stereo, 0, error) || !read_camera(&cameras[1], stereo, 1, error) ||
        !read_pose(root, numbers, &transform, &left_from_right, error) || !check_chain(root, error))
        return false;
    compare_with_imu_transforms(input, cameras, &left_from_right);
    stereo->is_metric = true;
    return stereo_model_set_pose(stereo, &left_from_right, &transform.location, error);
}

static bool read_one(const calibration_input *input, stereo_model *stereo, error *error) {
    camera_list list = {0};
    list_topics(input->roots, &list);
    stereo->has_one_camera = list.count == 1;
    field camera = find_camera(input->roots, camera_pair_choose_one(&list, input->options));
    return field_require(&camera, error) && read_camera(&camera, stereo, LEFT, error) &&
           check_chain(input->roots, error);
}

/* The left camera, or else the first that has a transform to the IMU and is linked to it. -1 if there is
 * none. */
static int find_imu_camera(const field *root, int left) {
    for (int i = -1; i < CALIBRATION_MAX_CAMERAS; i++) {
        int number = i < 0 ? left : i;
        field camera = find_camera(root, number);
        if (field_child(&camera, "T_cam_imu|T_imu_cam").node &&
            (number < left ? is_linked(root, number, left) : is_linked(root, left, number)))
            return number;
    }
    return -1;
}

/* The body is the IMU, whose time is a camera's plus its timeshift_cam_imu. */
static bool read_mounting(const calibration_input *input, rig *rig, error *error) {
    const field *root = input->roots;
    int numbers[2];
    if (!choose_pair(input, numbers, error))
        return false;
    int left = numbers[0], other = find_imu_camera(root, left);
    field left_camera = find_camera(root, left), camera = other < 0 ? left_camera : find_camera(root, other);
    field shift = field_child(&left_camera, "timeshift_cam_imu"), transform;
    if (!imu_offset_read(shift.node ? shift : field_child(&camera, "timeshift_cam_imu"), 1,
                         &rig->imu.time_offset_s, error))
        return false;
    if (other < 0)
        return true;
    pose camera_from_imu, link = {.rotation = ROTATION_IDENTITY};
    if (!read_camera_from_imu(&camera, &transform, &camera_from_imu, error) ||
        !read_links(root, other < left ? other : left, other < left ? left : other, &transform, &link, error))
        return false;
    pose imu_from_camera = pose_inverse(&camera_from_imu),
         camera_from_left = other < left ? pose_inverse(&link) : link;
    pose imu_from_left = pose_multiply(&imu_from_camera, &camera_from_left);
    rig_set_imu(rig, &imu_from_left);
    return true;
}

const calibration_format calibration_kalibr = {
    .name = "Kalibr's camchain",
    .load = syntax_load_yaml,
    .has_numbered_cameras = true,
    .min_files = 1,
    .max_files = 1,
    .recognise = recognise,
    .read = read_files,
    .read_one = read_one,
    .read_mounting = read_mounting,
    .list_cameras = list_cameras,
};
