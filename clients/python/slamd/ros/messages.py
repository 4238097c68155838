"""slamd's results as standard ROS 2 messages. The node makes them of rclpy's classes, and the exporter of rosbags'."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray

from slamd.messages import Body, Pose, PoseState, Rig, Tracks
from slamd.ros.path import BodyPath, Matrix, quaternion

NS_PER_S = 1_000_000_000
OK, WARN, ERROR = range(3)  # DiagnosticStatus's levels
FLOAT32 = 7  # PointField's type
UNKNOWN_VARIANCE = 1e6


def stamp_ns(message: Any) -> int:
    stamp = message.header.stamp
    return int(stamp.sec * NS_PER_S + stamp.nanosec)


def track_points(tracks: Tracks, pose: Pose | None, rig: Rig) -> Matrix:
    """In the rectified left camera; NaN where a track has no depth."""
    uvu = pose.corrected_uvu(rig, tracks.uvu, tracks.v_right).astype(np.float32) if pose else tracks.uvu
    return rig.triangulate(uvu)


def pose_health(pose: Pose, findings: Mapping[str, str]) -> tuple[int, str]:
    """A level of /diagnostics, and its text."""
    state = "LOST, so the pose is a prediction" if pose.state is PoseState.LOST else "TRACKING"
    level = ERROR if pose.state is PoseState.LOST else WARN if findings else OK
    return level, f"{state}; findings: {', '.join(findings)}" if findings else state


@dataclass(frozen=True)
class Messages:
    kind: Callable[[str], Any]  # the class of a name such as "std_msgs/msg/Header"
    sequence: Callable[[NDArray[Any]], Any]  # the value of a field such as uint8[]
    byte: Callable[[int], Any]

    def header(self, time_ns: int, frame_id: str) -> Any:
        time = self.kind("builtin_interfaces/msg/Time")(sec=time_ns // NS_PER_S, nanosec=time_ns % NS_PER_S)
        return self.kind("std_msgs/msg/Header")(stamp=time, frame_id=frame_id)

    def _geometry(self, name: str, **fields: Any) -> Any:
        return self.kind(f"geometry_msgs/msg/{name}")(**fields)

    def _vector(self, values: Matrix, name: str = "Vector3") -> Any:
        return self._geometry(name, **dict(zip("xyz", values.tolist())))

    def _quaternion(self, transform: Matrix) -> Any:
        return self._geometry("Quaternion", **dict(zip("xyzw", quaternion(transform))))

    def transform(self, header: Any, child: str, parent_from_child: Matrix) -> Any:
        translation, rotation = self._vector(parent_from_child[:3, 3]), self._quaternion(parent_from_child)
        transform = self._geometry("Transform", translation=translation, rotation=rotation)
        return self._geometry("TransformStamped", header=header, child_frame_id=child, transform=transform)

    def tf(self, *transforms: Any) -> Any:
        return self.kind("tf2_msgs/msg/TFMessage")(transforms=list(transforms))

    def odometry(self, header: Any, base_frame: str, path: BodyPath, body: Body | None) -> Any:
        """The pose is in the header's frame, and the twist in the base frame."""
        position, orientation = self._vector(path.odom_from_body[:3, 3], "Point"), self._quaternion(path.odom_from_body)
        pose = self._geometry("Pose", position=position, orientation=orientation)
        linear, angular = (body.velocity, body.angular_velocity) if body else (np.zeros(3), np.zeros(3))
        twist = self._geometry("Twist", linear=self._vector(linear), angular=self._vector(angular))
        twist_covariance = body.velocity_covariance if body else UNKNOWN_VARIANCE * np.eye(6)
        return self.kind("nav_msgs/msg/Odometry")(
            header=header,
            child_frame_id=base_frame,
            pose=self._geometry("PoseWithCovariance", pose=pose, covariance=path.covariance.flatten()),
            twist=self._geometry("TwistWithCovariance", twist=twist, covariance=twist_covariance.flatten()),
        )

    def points(self, header: Any, xyz: NDArray[Any]) -> Any:
        """Leaves out those that are not finite."""
        kept = np.ascontiguousarray(xyz[np.isfinite(xyz).all(axis=1)], "<f4")
        field = self.kind("sensor_msgs/msg/PointField")
        return self.kind("sensor_msgs/msg/PointCloud2")(
            header=header,
            height=1,
            width=len(kept),
            fields=[field(name=name, offset=4 * i, datatype=FLOAT32, count=1) for i, name in enumerate("xyz")],
            is_bigendian=False,
            point_step=12,
            row_step=kept.nbytes,
            data=self.sequence(kept.reshape(-1).view(np.uint8)),
            is_dense=True,
        )

    def image(self, header: Any, pixels: NDArray[Any]) -> Any:
        """Of uint8 greys, or of float32 metres as in REP 118."""
        height, width = pixels.shape
        return self.kind("sensor_msgs/msg/Image")(
            header=header,
            height=height,
            width=width,
            encoding="mono8" if pixels.dtype == np.uint8 else "32FC1",
            is_bigendian=0,
            step=width * pixels.itemsize,
            data=self.sequence(pixels.reshape(-1).view(np.uint8)),
        )

    def camera_info(self, header: Any, rig: Rig, is_right: bool = False) -> Any:
        """Of a rectified camera. As ROS asks, the right one has the left one's frame, and its place is in P."""
        shift = np.array([[-rig.fx * rig.baseline if is_right else 0], [0], [0]], np.float64)
        whole = self.kind("sensor_msgs/msg/RegionOfInterest")(
            x_offset=0, y_offset=0, height=0, width=0, do_rectify=False
        )
        return self.kind("sensor_msgs/msg/CameraInfo")(
            header=header,
            height=rig.height,
            width=rig.width,
            distortion_model="plumb_bob",
            d=self.sequence(np.zeros(5)),
            k=rig.camera_matrix().flatten(),
            r=np.eye(3).flatten(),
            p=np.hstack([rig.camera_matrix(), shift]).flatten(),
            binning_x=0,
            binning_y=0,
            roi=whole,
        )

    def imu(self, header: Any, gyro: Matrix, accel: Matrix) -> Any:
        """A covariance that starts with -1 says that there is no such reading, and zeros that it is unknown."""
        return self.kind("sensor_msgs/msg/Imu")(
            header=header,
            orientation=self._quaternion(np.eye(4)),
            orientation_covariance=np.array([-1.0] + [0.0] * 8),
            angular_velocity=self._vector(gyro),
            angular_velocity_covariance=np.zeros(9),
            linear_acceleration=self._vector(accel),
            linear_acceleration_covariance=np.zeros(9),
        )

    def diagnostics(self, time_ns: int, name: str, health: tuple[int, str], values: Mapping[str, object]) -> Any:
        entry = self.kind("diagnostic_msgs/msg/KeyValue")
        status = self.kind("diagnostic_msgs/msg/DiagnosticStatus")(
            level=self.byte(health[0]),
            name=name,
            message=health[1],
            hardware_id="slamd",
            values=[entry(key=key, value=str(value)) for key, value in values.items()],
        )
        return self.kind("diagnostic_msgs/msg/DiagnosticArray")(header=self.header(time_ns, ""), status=[status])
