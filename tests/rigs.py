"""A made-up stereo camera written in each calibration format, and slamd's reading of any calibration."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

import harness

PROBE = harness.SLAMD.parent / "tests" / "camera" / "rig_probe"


def matrix(fx, fy, cx, cy):
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]])


def transform(turn, shift):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = cv2.Rodrigues(np.array(turn, float))[0], shift
    return result


@dataclass
class Camera:
    size: tuple = (320, 240)
    matrices: tuple = (matrix(250, 251, 161.5, 118.25), matrix(253, 252.5, 156.75, 122.5))
    distortions: tuple = ((-0.25, 0.07, 0.001, -0.002), (-0.24, 0.06, -0.0015, 0.0005))
    is_fisheye: bool = False
    left_from_right: np.ndarray = field(default_factory=lambda: transform([0.02, -0.03, 0.01], [0.12, 0.002, -0.004]))

    @property
    def right_from_left(self):
        return np.linalg.inv(self.left_from_right)

    def intrinsics(self, side):
        return self.matrices[side][[0, 1, 0, 1], [0, 1, 2, 2]].tolist()

    def project(self, side, points):
        """OpenCV's projection of points in that side's own coordinates."""
        lens = np.zeros(3), np.zeros(3), self.matrices[side], np.array(self.distortions[side], float)
        return (cv2.fisheye if self.is_fisheye else cv2).projectPoints(points.reshape(-1, 1, 3), *lens)[0][:, 0]

    def rectification(self):
        """OpenCV's rotations and projections, as its users' files hold them."""
        lenses = [part for side in (0, 1) for part in (self.matrices[side], np.array(self.distortions[side]))]
        pose = self.right_from_left
        results = cv2.stereoRectify(*lenses, self.size, pose[:3, :3].copy(), pose[:3, 3:].copy(), alpha=0)
        return results[:2], results[2:4]


def flat(values):
    return np.ravel(values).tolist()


def block(name, values, tag=""):
    rows, columns = np.atleast_2d(values).shape
    kind = "  dt: d\n" if tag else ""
    return f"{name}:{tag}\n  rows: {rows}\n  cols: {columns}\n{kind}  data: {flat(values)}\n"


def opencv_block(name, values):
    return block(name, values, " !!opencv-matrix")


BODY_FROM_LEFT = transform([1.2, -0.7, 0.4], [0.3, -0.1, 0.05])


def euroc(camera):
    model = "equidistant" if camera.is_fisheye else "radial-tangential"
    return [
        f"sensor_type: camera\n{block('T_BS', pose)}resolution: {list(camera.size)}\ncamera_model: pinhole\n"
        f"intrinsics: {camera.intrinsics(side)}\ndistortion_model: {model}\n"
        f"distortion_coefficients: {flat(camera.distortions[side])}\n"
        for side, pose in enumerate((BODY_FROM_LEFT, BODY_FROM_LEFT @ camera.left_from_right))
    ]


def kalibr(camera, key="T_cn_cnm1"):
    imu_from = BODY_FROM_LEFT, BODY_FROM_LEFT @ camera.left_from_right
    poses = {"T_cn_cnm1": (None, camera.right_from_left), "T_imu_cam": imu_from, "T_cam_imu": np.linalg.inv(imu_from)}
    text = ""
    for side, pose in enumerate(poses[key]):
        text += (
            f"cam{side}:\n  camera_model: pinhole\n  intrinsics: {camera.intrinsics(side)}\n"
            f"  distortion_model: {'equidistant' if camera.is_fisheye else 'radtan'}\n"
            f"  distortion_coeffs: {flat(camera.distortions[side])}\n  resolution: {list(camera.size)}\n"
        )
        if pose is not None:
            text += f"  {key}:\n" + "".join(f"  - {flat(row)}\n" for row in pose)
    return [text]


def opencv(camera):
    """With the rectification too, where OpenCV's pinhole one applies."""
    intrinsics = "%YAML:1.0\n---\n" + "distortion_model: equidistant\n" * camera.is_fisheye
    pose = camera.right_from_left
    extrinsics = "%YAML:1.0\n---\n" + opencv_block("R", pose[:3, :3]) + opencv_block("T", pose[:3, 3:])
    for side in 0, 1:
        intrinsics += opencv_block(f"M{side + 1}", camera.matrices[side])
        intrinsics += opencv_block(f"D{side + 1}", camera.distortions[side])
        for letter, pair in zip("RP", () if camera.is_fisheye else camera.rectification()):
            extrinsics += opencv_block(f"{letter}{side + 1}", pair[side])
    return [intrinsics, extrinsics]


def ros_parts(camera, side):
    distortion = flat(camera.distortions[side])
    model = "equidistant" if camera.is_fisheye else "plumb_bob" if len(distortion) < 8 else "rational_polynomial"
    distortion += [0.0] * (model == "plumb_bob" and len(distortion) == 4)
    return model, [camera.matrices[side], distortion, *(pair[side] for pair in camera.rectification())]


def ros(camera):
    names = "camera_matrix", "distortion_coefficients", "rectification_matrix", "projection_matrix"
    return [
        "image_width: {}\nimage_height: {}\n".format(*camera.size)
        + f"distortion_model: {model}\n"
        + "".join(map(block, names, parts))
        for model, parts in (ros_parts(camera, side) for side in (0, 1))
    ]


def ros2_echo(camera):
    """Two messages a side, as `ros2 topic echo` prints them."""
    return [
        2
        * (
            "header:\n  frame_id: cam\nwidth: {}\nheight: {}\n".format(*camera.size)
            + f"distortion_model: {model}\n"
            + "".join(f"{key}:\n" + "".join(f"- {x}\n" for x in flat(part)) for key, part in zip("kdrp", parts))
            + "binning_x: 0\nbinning_y: 0\nroi:\n  x_offset: 0\n  y_offset: 0\n  height: 0\n  width: 0\n---\n"
        )
        for model, parts in (ros_parts(camera, side) for side in (0, 1))
    ]


def orb_keys(prefix, names, values):
    return "".join(f"{prefix}.{name}: {value}\n" for name, value in zip(names.split(), values))


def orb_slam3(camera, left="Camera1", key="Stereo.T_c1_c2", rows=4):
    text = f'%YAML:1.0\nCamera.type: "{"KannalaBrandt8" if camera.is_fisheye else "PinHole"}"\n'
    names = "fx fy cx cy k1 k2 " + ("k3 k4" if camera.is_fisheye else "p1 p2 k3")
    for side, prefix in enumerate((left, "Camera2")):
        text += orb_keys(prefix, names, camera.intrinsics(side) + flat(camera.distortions[side]))
    return [text + orb_keys("Camera", "width height", camera.size) + opencv_block(key, camera.left_from_right[:rows])]


def orb_slam2(camera):
    rotations, projections = camera.rectification()
    view = flat(projections[1][[0, 1, 0, 1], [0, 1, 2, 2]])
    text = "%YAML:1.0\nViewer.PointSize:2\n" + orb_keys("Camera", "fx fy cx cy bf", [*view, -projections[1][0, 3]])
    for side, name in enumerate(("LEFT", "RIGHT")):
        text += orb_keys(name, "width height", camera.size)
        parts = camera.matrices[side], camera.distortions[side], rotations[side], projections[side]
        text += "".join(opencv_block(f"{name}.{key}", part) for key, part in zip("KDRP", parts))
    return [text.replace("data: [", "data:[")]


def kitti_raw(camera):
    """The camera is that of an `extract` drive; a `sync` drive's images are 300x200."""
    text = "calib_time: 09-Jan-2012 13:57:47\n"
    rotations, projections = camera.rectification()
    for side, pose in enumerate((np.eye(4), camera.right_from_left)):
        lines = {"S": camera.size, "K": camera.matrices[side], "D": ros_parts(camera, side)[1][1]}
        lines |= {"R": pose[:3, :3], "T": pose[:3, 3]}
        lines |= {"S_rect": (300, 200), "R_rect": rotations[side], "P_rect": projections[side]}
        text += "".join(f"{key}_0{side}: {' '.join(map(str, flat(values)))}\n" for key, values in lines.items())
    return [text]


WRITERS = {
    "euroc": euroc,
    "kalibr": kalibr,
    "kalibr-cam-imu": lambda camera: kalibr(camera, "T_cam_imu"),
    "kalibr-imu-cam": lambda camera: kalibr(camera, "T_imu_cam"),
    "kitti-extract": kitti_raw,
    "opencv": opencv,
    "opencv-reversed": lambda camera: opencv(camera)[::-1],
    "opencv-one-file": lambda camera: [opencv(camera)[0] + opencv(camera)[1].split("---")[1]],
    "orb-slam2": orb_slam2,
    "orb-slam3": orb_slam3,
    "orb-slam3-tlr": lambda camera: orb_slam3(camera, "Camera", "Tlr", 3),
    "ros": ros,
    "ros2-echo": ros2_echo,
}


def save(folder, texts):
    """The names say nothing of the format."""
    paths = [Path(folder) / f"file{index}" for index in range(len(texts))]
    for path, text in zip(paths, texts):
        path.write_bytes(text.encode())
    return paths


def probe(paths, size=(320, 240), questions=""):
    words = [str(word) for word in (PROBE, *size, *paths)]
    return subprocess.run(words, input=questions, capture_output=True, text=True, timeout=harness.TIMEOUT_S)


class Rig:
    """What slamd makes of a calibration, for images of `size`."""

    def __init__(self, paths, size=(320, 240)):
        self._arguments = paths, size
        self.numbers = np.array(self._ask("")[0].split(), float)
        self.width, self.height = map(int, self.numbers[:2])
        self.matrix, self.baseline, self.is_raw = matrix(*self.numbers[2:6]), self.numbers[6], bool(self.numbers[7])
        self.rotations = self.numbers[8:].reshape(2, 3, 3)

    def _ask(self, questions):
        result = probe(*self._arguments, questions)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    def answers(self, letter, side, points):
        """See rig_probe.c for the letters."""
        questions = "".join(f"{letter} {side} {' '.join(map(str, point))}\n" for point in points.tolist())
        return np.array([line.split() for line in self._ask(questions)[1:]], float)

    def imu(self):
        """Its transform from the left camera, time offset and noise, or None."""
        numbers = np.array(self._ask("i\n")[1].split(), float)
        pose = np.r_[np.c_[numbers[6:15].reshape(3, 3), numbers[15:]], [[0, 0, 0, 1]]]
        return (pose, numbers[1], numbers[2:6].tolist()) if numbers[0] else None

    def grid(self, step):
        return np.mgrid[: self.width : step, : self.height : step].reshape(2, -1).T.astype(float)

    def border(self):
        pixels = self.grid(1)
        return pixels[((pixels == 0) | (pixels == [self.width - 1, self.height - 1])).any(1)]


def points_ahead(spread=0.5):
    random = np.random.default_rng(1)
    return np.c_[random.uniform(-spread, spread, (200, 2)), np.ones(200)] * random.uniform(0.5, 30, (200, 1))


def assert_rows_and_depths_hold(rig, camera):
    """A point's pixels in the rectified pair, by Session.rig alone, show where the real cameras saw it."""
    points = points_ahead(0.3)
    rectified = points @ rig.rotations[0].T @ rig.matrix.T
    pixels = rectified[:, :2] / rectified[:, 2:]
    assert np.abs(rig.answers("r", 0, pixels) - camera.project(0, points)).max() < 1e-3
    pixels[:, 0] -= rig.matrix[0, 0] * rig.baseline / rectified[:, 2]
    in_right = points @ camera.right_from_left[:3, :3].T + camera.right_from_left[:3, 3]
    assert np.abs(rig.answers("r", 1, pixels) - camera.project(1, in_right)).max() < 1e-3
