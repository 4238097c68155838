"""Sequences with their truth. Of a stereo one, any frames can be played in any order."""

import dataclasses
import shutil
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Optional

import numpy as np
import yaml
from scipy.spatial.transform import Rotation, Slerp

import harness

EARTH_RADIUS_M = 6378137


@dataclasses.dataclass
class Stereo:
    name: str
    pairs: list[tuple[Path, Path]]
    times_ns: np.ndarray
    truth: np.ndarray  # world_from_left for each pair
    rig: Optional[dict[str, float]] = None  # of rectified images
    mav0: Optional[Path] = None  # in EuRoC's layout: the folder with the calibration and the IMU
    has_true_axes: bool = True  # else only the truth's positions are of use
    tum: Optional[Path] = None  # in TUM RGB-D's layout: the sequence's folder. Its pairs end in depth

    def part(self, frames: Sequence[int], name: str = "") -> "Stereo":
        frames = list(frames)
        chosen = {"pairs": [self.pairs[n] for n in frames], "times_ns": self.times_ns[frames]}
        return dataclasses.replace(self, name=self.name + name, truth=self.truth[frames], **chosen)

    def backward(self) -> "Stereo":
        turned = self.part(range(len(self.pairs) - 1, -1, -1))
        return dataclasses.replace(turned, times_ns=self.times_ns[0] + (self.times_ns[-1] - turned.times_ns))

    def write(self, folder: Path, with_imu: bool = False) -> list[object]:
        """Links the pairs into EuRoC's layout, or lists them in TUM's, and returns the arguments that play them."""
        if self.tum:
            for side, name in enumerate(("rgb", "depth")):
                (folder / name).symlink_to((self.tum / name).resolve())
                title = [row for row in (self.tum / f"{name}.txt").read_text().splitlines() if row.startswith("#")]
                rows = (
                    f"{t // 10**9}.{t % 10**9:09} {name}/{pair[side].name}"
                    for t, pair in zip(self.times_ns, self.pairs)
                )
                (folder / f"{name}.txt").write_text("\n".join([*title, f"# {self.tum.name}", *rows]))
            return [*self.tum.glob("rig.yaml"), folder]
        for side in (0, 1):
            camera = folder / f"mav0/cam{side}"
            (camera / "data").mkdir(parents=True)
            for time_ns, pair in zip(self.times_ns, self.pairs):
                (camera / f"data/{time_ns}{pair[side].suffix}").symlink_to(pair[side].resolve())
            rows = (f"{time_ns},{time_ns}{pair[side].suffix}\n" for time_ns, pair in zip(self.times_ns, self.pairs))
            (camera / "data.csv").write_text("".join(rows))
            if self.mav0:
                shutil.copyfile(self.mav0 / f"cam{side}/sensor.yaml", camera / "sensor.yaml")
        if with_imu and self.mav0:
            shutil.copytree(self.mav0 / "imu0", folder / "mav0/imu0", copy_function=shutil.copyfile)
            (folder / "mav0/imu0").chmod(0o755)
        return [folder, *harness.settings({f"camera.{key}": value for key, value in (self.rig or {}).items()})]


def transforms(rotations: Rotation, positions: np.ndarray) -> np.ndarray:
    result = np.tile(np.eye(4), (len(positions), 1, 1))
    result[:, :3, :3], result[:, :3, 3] = rotations.as_matrix(), positions
    return result


def rig_of(left: np.ndarray, right: np.ndarray) -> dict[str, float]:
    """From two projection matrices."""
    return {"fx": left[0], "fy": left[5], "cx": left[2], "cy": left[6], "baseline": (left[3] - right[3]) / left[0]}


def labelled(path: Path) -> dict[str, np.ndarray]:
    rows = (line.split(":", 1) for line in path.read_text().splitlines() if ":" in line and "time" not in line)
    return {label: np.array(numbers.split(), float) for label, numbers in rows}


def paired(folder: Path, left: str, right: str) -> list[tuple[Path, Path]]:
    return list(zip(sorted(folder.glob(left)), sorted(folder.glob(right))))


def nanoseconds(seconds: np.ndarray) -> np.ndarray:
    return 1_600_000_000 * 10**9 + np.rint((seconds - seconds[0]) * 1e9).astype(np.int64)


def kitti(folder: Path, name: str = "") -> Stereo:
    """The truth is poses.txt in the sequence's folder, or where KITTI keeps it."""
    pairs, own = paired(folder, "image_0/*.png", "image_1/*.png"), folder / "poses.txt"
    numbers = [int(left.stem) for left, _ in pairs]
    poses = np.loadtxt(own if own.exists() else folder / f"../../poses/{folder.name}.txt")[numbers].reshape(-1, 3, 4)
    truth, matrices = transforms(Rotation.from_matrix(poses[..., :3]), poses[..., 3]), labelled(folder / "calib.txt")
    times_ns = nanoseconds(np.loadtxt(folder / "times.txt")[numbers])
    return Stereo(name or f"kitti{folder.name}", pairs, times_ns, truth, rig_of(matrices["P0"], matrices["P1"]))


def kitti_raw(folder: Path) -> Stereo:
    (drive,) = folder.glob("*/*_sync")
    cameras = labelled(drive.parent / "calib_cam_to_cam.txt")
    left_from_imu = np.eye(4)
    left_from_imu[:3, :3] = cameras["R_rect_00"].reshape(3, 3)
    for name in ("calib_velo_to_cam.txt", "calib_imu_to_velo.txt"):
        step = labelled(drive.parent / name)
        left_from_imu = left_from_imu @ transforms(Rotation.from_matrix(step["R"].reshape(1, 3, 3)), step["T"][None])[0]
    oxts = np.array([np.loadtxt(path) for path in sorted(drive.glob("oxts/data/*.txt"))])
    latitude, longitude = np.radians(oxts[:, :2].T)
    mercator = EARTH_RADIUS_M * np.cos(latitude[0]) * np.c_[longitude, np.log(np.tan(np.pi / 4 + latitude / 2))]
    truth = transforms(Rotation.from_euler("xyz", oxts[:, 3:6]), np.c_[mercator - mercator[0], oxts[:, 2]])
    stamps = np.array((drive / "image_00/timestamps.txt").read_text().strip().splitlines(), "datetime64[ns]")
    pairs, rig = paired(drive, "image_00/data/*", "image_01/data/*"), rig_of(cameras["P_rect_00"], cameras["P_rect_01"])
    return Stereo(folder.name, pairs, stamps.astype(np.int64), truth @ np.linalg.inv(left_from_imu), rig)


def karlsruhe(folder: Path) -> Stereo:
    (table,) = folder.glob("*/insdata.txt")
    matrices, pairs = labelled(next(folder.glob("*_calib.txt"))), paired(table.parent, "I1_*", "I2_*")
    ins = np.loadtxt(table)[: len(pairs)]
    truth = transforms(Rotation.identity(len(ins)), ins[:, 4:7] - ins[0, 4:7])
    rig = rig_of(matrices["P1_roi"], matrices["P2_roi"])
    return Stereo(folder.name, pairs, nanoseconds(ins[:, 0] / 1e9), truth, rig, has_true_axes=False)


def zed(folder: Path) -> Stereo:
    """Its "truth" is only the camera's own estimate, which has none for the first frame."""
    words, rows = (folder / "calib_stereo.txt").read_text().split(), np.loadtxt(folder / "groundtruth.tum")
    rig = {**dict(zip(("fx", "fy", "cx", "cy"), map(float, words[1:5]))), "baseline": float(words[-1])}
    pairs = paired(folder, "images/image_0/*", "images/image_1/*")
    times_us = np.array([int(left.stem) for left, _ in pairs])
    rows = rows[np.searchsorted(rows[:, 0], times_us).clip(0, len(rows) - 1)]
    truth = transforms(Rotation.from_quat(rows[:, 4:]), rows[:, 1:4])
    return Stereo(folder.name, pairs, 1000 * times_us, truth, rig, has_true_axes=False)


def body_from_left(mav0: Path) -> np.ndarray:
    sensor = yaml.safe_load((mav0 / "cam0/sensor.yaml").read_text().removeprefix("%YAML:1.0"))
    return np.reshape(sensor["T_BS"]["data"], (4, 4))


def interpolated(known_s: np.ndarray, positions: np.ndarray, rotations: Rotation, wanted_s: np.ndarray) -> np.ndarray:
    wanted_s = wanted_s.clip(known_s[0], known_s[-1])
    between = np.transpose([np.interp(wanted_s, known_s, axis) for axis in positions.T])
    return transforms(Slerp(known_s, rotations)(wanted_s), between)


def tum_rgbd(folder: Path, name: str = "") -> Stereo:
    """Each image goes with the depth that is nearest in time."""
    images, depths = (np.genfromtxt(folder / f"{kind}.txt", str) for kind in ("rgb", "depth"))
    times_s, depth_times_s = images[:, 0].astype(float), depths[:, 0].astype(float)
    nearest = np.abs(times_s[:, None] - depth_times_s).argmin(axis=1)
    pairs = [(folder / image, folder / depth) for image, depth in zip(images[:, 1], depths[nearest, 1])]
    rows = np.loadtxt(folder / "groundtruth.txt")
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    truth = interpolated(rows[:, 0], rows[:, 1:4], Rotation.from_quat(rows[:, 4:]), times_s)
    times_ns = np.array([int(Decimal(time) * 10**9) for time in images[:, 0]])
    return Stereo(name or folder.name, pairs, times_ns, truth, tum=folder)


def euroc(folder: Path, name: str = "") -> Stereo:
    mav0 = folder / "mav0"
    pairs = paired(mav0, "cam0/data/*", "cam1/data/*")
    times_ns = np.array([int(left.stem) for left, _ in pairs])
    rows = np.loadtxt(mav0 / "state_groundtruth_estimate0/data.csv", delimiter=",", usecols=range(8))
    known, wanted = (rows[:, 0] - times_ns[0]) / 1e9, (times_ns - times_ns[0]) / 1e9
    bodies = interpolated(known, rows[:, 1:4], Rotation.from_quat(rows[:, [5, 6, 7, 4]]), wanted)
    return Stereo(name or folder.name, pairs, times_ns, bodies @ body_from_left(mav0), mav0=mav0)


def find(folder: Path) -> list[Stereo]:
    """Every stereo or RGB-D sequence with a truth that lies in the folder, or is it."""
    found = [kitti(path.parent) for path in sorted(folder.rglob("calib.txt")) if (path.parent / "image_0").is_dir()]
    for pattern, read, depth in (
        ("*_sync/oxts", kitti_raw, 2),
        ("insdata.txt", karlsruhe, 1),
        ("calib_stereo.txt", zed, 0),
        ("mav0/cam0", euroc, 1),
        ("rgb.txt", tum_rgbd, 0),
    ):
        found += [read(path.parents[depth]) for path in sorted(folder.rglob(pattern))]
    return found
