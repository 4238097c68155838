"""A made-up stereo camera as other SLAM systems and camera makers write it. Each function gives files for rigs.save."""

import json
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

import rigs
from rigs import BODY_FROM_LEFT, Camera, flat

NOISE = [0.001, 0.002, 0.003, 0.004]  # in the order of Rig.imu_noise
TIME_OFFSET_S = -0.0125


def named(names: str, values: Sequence[float]) -> dict[str, float]:
    return dict(zip(names.split(), values))


def imu_from(camera: Camera) -> list[np.ndarray]:
    return [BODY_FROM_LEFT, BODY_FROM_LEFT @ camera.left_from_right]


def basalt_rig(camera: Camera) -> dict[str, Any]:
    kind, names = ("kb4", "k1 k2 k3 k4") if camera.is_fisheye else ("pinhole-radtan8", "k1 k2 p1 p2 k3 k4 k5 k6")
    lenses = [camera.intrinsics(side) + flat(camera.distortions[side]) + 4 * [0.0] for side in (0, 1)]
    poses = [flat(pose[:3, 3]) + flat(Rotation.from_matrix(pose[:3, :3]).as_quat()) for pose in imu_from(camera)]
    return {
        "T_imu_cam": [named("px py pz qx qy qz qw", pose) for pose in poses],
        "intrinsics": [{"camera_type": kind, "intrinsics": named(f"fx fy cx cy {names}", lens)} for lens in lenses],
        "resolution": 2 * [camera.size],
        **dict(
            zip(
                ("gyro_noise_std", "accel_noise_std", "gyro_bias_std", "accel_bias_std"), ([x / 2, x, x] for x in NOISE)
            )
        ),
        "cam_time_offset_ns": round(TIME_OFFSET_S * 1e9),
    }


def basalt(camera: Camera) -> list[str]:
    return [json.dumps({"value0": basalt_rig(camera)}, indent=4)]


def section(name: str, values: dict[str, Any]) -> str:
    return f"{name}:\n" + "".join(f"   {key}: {value}\n" for key, value in values.items())


def vins(camera: Camera) -> list[str]:
    """Only the first of the three is named to slamd."""
    config = f"%YAML:1.0\nimu: 1\nnum_of_cam: 2\nestimate_extrinsic: 0\ntd: {TIME_OFFSET_S}\n"
    config += "".join(f"{key}: {value}\n" for key, value in named("gyr_n acc_n gyr_w acc_w", NOISE).items())
    files = []
    for side, pose in enumerate(imu_from(camera)):
        config += f'cam{side}_calib: "file{side + 1}"\n' + rigs.opencv_block(f"body_T_cam{side}", pose)
        text = "%YAML:1.0\n---\nimage_width: {}\nimage_height: {}\n".format(*camera.size)
        pinhole, distortion = camera.intrinsics(side), flat(camera.distortions[side])
        if camera.is_fisheye:
            text += "model_type: KANNALA_BRANDT\n"
            text += section("projection_parameters", named("k2 k3 k4 k5 mu mv u0 v0", distortion + pinhole))
        else:
            text += "model_type: PINHOLE\n" + section("distortion_parameters", named("k1 k2 p1 p2", distortion))
            text += section("projection_parameters", named("fx fy cx cy", pinhole))
        files.append(text)
    return [config, *files]


def stella(camera: Camera) -> list[str]:
    rotations, (_, right) = camera.rectification()
    view = named("fx fy cx cy focal_x_baseline", [*right[[0, 1, 0, 1], [0, 1, 2, 2]], -right[0, 3]])
    rectified = {"setup": '"stereo"', "model": '"perspective"', **view, **named("cols rows", camera.size), "k1": 0.0}
    raw: dict[str, Any] = {"model": "fisheye"} if camera.is_fisheye else {}
    for side, name in enumerate(("left", "right")):
        parts = camera.matrices[side], camera.distortions[side], rotations[side]
        raw |= {f"{key}_{name}": flat(part) for key, part in zip("KDR", parts)}
    return [section("Camera", rectified) + section("StereoRectifier", raw)]


def ini(sections: dict[str, dict[str, float]]) -> str:
    return "".join(
        f"[{name}]\n" + "".join(f"{key}={x}\n" for key, x in keys.items()) + "\n" for name, keys in sections.items()
    )


def zed_sections(camera: Camera) -> dict[str, dict[str, float]]:
    """The camera is the VGA mode, and another mode comes first."""
    pose, sections = camera.right_from_left, {}
    names = "fx fy cx cy k1 k2 " + ("k3 k4" if camera.is_fisheye else "p1 p2 k3")
    for side, name in enumerate(("LEFT", "RIGHT")):
        sections[f"{name}_CAM_HD"] = named("fx fy cx cy k1 k2", [700, 700, 640, 360, -0.1, 0])
        sections[f"{name}_CAM_VGA"] = named(names, camera.intrinsics(side) + flat(camera.distortions[side]))
    stereo = named("Baseline TY TZ", pose[:3, 3] * [-1000, 1000, 1000]) | named("RX_HD CV_HD RZ_HD", [0, 0, 0])
    return sections | {"STEREO": stereo | named("RX_VGA CV_VGA RZ_VGA", flat(cv2.Rodrigues(pose[:3, :3])[0]))}


def zed(camera: Camera) -> list[str]:
    return [ini(zed_sections(camera))]


def depthai_link(pose: np.ndarray, socket: int) -> dict[str, Any]:
    shifts = {"specTranslation": named("x y z", [1, 2, 3]), "translation": named("x y z", 100 * pose[:3, 3])}
    return {"rotationMatrix": pose[:3, :3].tolist() if socket >= 0 else [], "toCameraSocket": socket, **shifts}


def depthai_rig(camera: Camera) -> dict[str, Any]:
    """The links go from the left camera to the right one, and from that and the IMU to a colour camera."""
    colour_from_right = rigs.transform([0.1, 0, 0.2], [0.04, 0.01, 0])
    links = {0: (np.eye(4), -1), 2: (colour_from_right, 0), 1: (camera.right_from_left, 2)}
    cameras = [
        [
            socket,
            {
                "cameraType": int(camera.is_fisheye),
                "distortionCoeff": (flat(camera.distortions[socket == 2]) + 14 * [0.0])[:14],
                "extrinsics": depthai_link(*link),
                "intrinsicMatrix": camera.matrices[socket == 2].tolist(),
                **named("width height", camera.size),
            },
        ]
        for socket, link in links.items()
    ]
    imu = depthai_link(colour_from_right @ np.linalg.inv(imu_from(camera)[1]), 0)
    return {
        "cameraData": cameras,
        "imuExtrinsics": imu,
        "stereoRectificationData": {"leftCameraSocket": 1, "rightCameraSocket": 2},
    }


def depthai(camera: Camera) -> list[str]:
    return [json.dumps(depthai_rig(camera), indent=4)]


def ost_parts(camera: Camera) -> list[str]:
    texts = []
    for side, name in enumerate(("left", "right")):
        text = "# oST version 5.0 parameters\n\n[image]\n\nwidth\n{}\n\nheight\n{}\n\n".format(*camera.size)
        text += f"[narrow_stereo/{name}]\n\n"
        for key, part in zip(
            ("camera matrix", "distortion", "rectification", "projection"), rigs.ros_parts(camera, side)[1]
        ):
            text += f"{key}\n" + "".join(" ".join(map(str, row)) + "\n" for row in np.atleast_2d(part)) + "\n"
        texts.append(text)
    return texts


def opencv_storage(camera: Camera, suffix: str = ".xml", keys: str = "M1 D1 M2 D2") -> list[str]:
    """Written by OpenCV itself."""
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    lenses = [np.atleast_2d(part[side]) for side in (0, 1) for part in (camera.matrices, camera.distortions)]
    pose = camera.right_from_left
    for key, value in zip([*keys.split(), "R", "T"], [*lenses, pose[:3, :3].copy(), pose[:3, 3:].copy()]):
        storage.write(key, value)
    storage.write("image_width", camera.size[0])
    storage.write("image_height", camera.size[1])
    storage.write("distortion_model", "equidistant" if camera.is_fisheye else "radtan")
    return [storage.releaseAndGetString()]


MIDDLEBURY = (
    "cam0=[250.5 0 140; 0 250.5 120; 0 0 1]\ncam1=[250.5 0 171.25; 0 250.5 120; 0 0 1]\n"
    "doffs=31.25\nbaseline=193.001\nwidth=320\nheight=240\nndisp=70\n"
)
