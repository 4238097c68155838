#include "camera/imu_file.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "camera/calibration_format.h"
#include "camera/camera_names.h"

#define MAX_NOISE 100.0
#define MAX_IMUS 16

bool imu_noise_read(const field *section, imu_noise *noise, error *error) {
    const struct {
        const char *keys;
        double *value;
    } figures[] = {
        {"gyroscope_noise_density|IMU.NoiseGyro|gyr_n|gyro_noise_std", &noise->gyro_density},
        {"accelerometer_noise_density|IMU.NoiseAcc|acc_n|accel_noise_std", &noise->accel_density},
        {"gyroscope_random_walk|IMU.GyroWalk|gyr_w|gyro_bias_std", &noise->gyro_walk},
        {"accelerometer_random_walk|IMU.AccWalk|acc_w|accel_bias_std", &noise->accel_walk},
    };
    bool has_any = false;
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        has_any |= field_child(section, figures[i].keys).node != NULL;
    for (size_t i = 0; has_any && i < COUNT_OF(figures); i++) {
        field figure = field_child(section, figures[i].keys);
        /* Basalt has a figure for each axis. */
        int count = field_item_count(&figure) == 3 ? 3 : 1;
        double axes[3] = {0};
        if (!field_numbers(&figure, axes, count, error))
            return false;
        *figures[i].value = count == 1 ? axes[0] : fmax(axes[0], fmax(axes[1], axes[2]));
        if (*figures[i].value < 0 || *figures[i].value > MAX_NOISE)
            return location_refuse(&figure.location, error,
                                   "is %g, which is no noise figure; write a standard deviation in SI units",
                                   *figures[i].value);
    }
    return true;
}

bool imu_offset_read(field offset, double unit_s, double *offset_s, error *error) {
    *offset_s = 0;
    if (offset.node && !field_numbers(&offset, offset_s, 1, error))
        return false;
    *offset_s *= unit_s;
    return (*offset_s >= -IMU_MAX_OFFSET_S && *offset_s <= IMU_MAX_OFFSET_S) ||
           location_refuse(&offset.location, error, "is %g, which is too large; write it in seconds",
                           *offset_s);
}

void rig_set_imu(rig *rig, const pose *imu_from_left) {
    rig->body_from_left = *imu_from_left;
    pose_make_exact(&rig->body_from_left);
    rig->imu.from_left = rig->body_from_left;
    rig->imu.is_present = true;
}

/* Kalibr's input has the keys at the top, and its results have them under imu0, imu1 and so on. */
static field find_section(const field *root, const char *topic) {
    for (int number = 0; topic && number < MAX_IMUS; number++) {
        char name[16];
        snprintf(name, sizeof name, "imu%d", number);
        field section = field_child(root, name), key = field_child(&section, "rostopic");
        if (!section.node)
            break;
        const char *stated = key.node ? document_node_text(key.node) : NULL;
        if (stated && names_are_one_topic(topic, stated))
            return section;
    }
    field first = field_child(root, "imu0");
    return first.node ? first : *root;
}

/* EuRoC's T_BS takes the IMU's coordinates to the body's. Kalibr's body is its first IMU, whose coordinates
 * T_i_b takes to this one's, and whose time is this one's plus time_offset. */
static bool read_section(const field *section, imu_calibration *imu, error *error) {
    field body_from_imu = field_child(section, "T_BS"), imu_from_first = field_child(section, "T_i_b");
    bool is_euroc = body_from_imu.node && imu->is_assumed_at_body;
    pose move = {.rotation = ROTATION_IDENTITY};
    double offset_s;
    if (((is_euroc || imu_from_first.node) &&
         !field_exact_pose(is_euroc ? &body_from_imu : &imu_from_first, &move, error)) ||
        !imu_offset_read(field_child(section, "time_offset"), 1, &offset_s, error))
        return false;
    if (is_euroc)
        move = pose_inverse(&move);
    imu->from_left = pose_multiply(&move, &imu->from_left);
    imu->time_offset_s -= offset_s;
    return imu_noise_read(section, &imu->noise, error);
}

bool imu_file_parse(const text_file *file, const char *topic, imu_calibration *imu, error *error) {
    if (text_has_nested_key(file, "intrinsics") ||
        !text_has_nested_key(file, "gyroscope_noise_density|accelerometer_noise_density|IMU.NoiseGyro|T_BS"))
        return error_set(error, ERROR_CONFIG,
                         "%s is not an IMU's calibration; give a file with gyroscope_noise_density, "
                         "gyroscope_random_walk and the same for the accelerometer, as Kalibr's imu.yaml has",
                         file->path);
    yaml_document_t document;
    if (!syntax_load_yaml(file, &document, error))
        return false;
    field root = field_root(&document, file->path), section = find_section(&root, topic);
    bool ok = read_section(&section, imu, error);
    yaml_document_delete(&document);
    return ok;
}

bool imu_file_read(const char *path, const char *topic, imu_calibration *imu, error *error) {
    text_file file;
    if (!text_file_read(&file, path, CALIBRATION_MAX_BYTES, ERROR_CONFIG, error))
        return false;
    bool ok = imu_file_parse(&file, topic, imu, error);
    text_file_free(&file);
    return ok;
}
