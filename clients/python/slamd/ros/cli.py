"""slamd-ros2 [CONFIG.yaml] [--ros-args ...]"""

from __future__ import annotations

import argparse
import logging
import os
import sys
from pathlib import Path
from typing import Any

import slamd
from slamd import script
from slamd.ros.tracker import open_frontend

NAME = "slamd-ros2"
READY_CONFIGS = Path(__file__).with_name("configs")
ROS_FLAG = "--ros-args"


def parse_arguments() -> argparse.Namespace:
    """ROS's own go from its flag to `--` or the end."""
    ready = ", ".join(sorted(path.name for path in READY_CONFIGS.glob("*.yaml")))
    parser = script.Parser(
        NAME,
        usage=f"%(prog)s [CONFIG.yaml] [{ROS_FLAG} [-r TOPIC:=NAME]... [-p PARAMETER:=VALUE]...]",
        description="A ROS 2 node that makes odometry of a stereo or RGB-D camera, and an IMU.",
        epilog="It reads left/image, right/image or depth/image, their camera_info, and imu. Its parameters are "
        "base_frame, odom_frame, use_tf, publish_tf, hold_ms and reliable.",
    )
    parser.add_argument("config", nargs="?", metavar="CONFIG.yaml", help=f"slamd's settings, or one of: {ready}")
    own, is_ros = [], False
    for word in sys.argv[1:]:
        if word == ROS_FLAG or is_ros:
            is_ros = word != "--"
        elif ":=" in word:
            parser.error(f"'{word}' is for ROS; write: {ROS_FLAG} -r {word} for a topic, or -p for a parameter")
        else:
            own.append(word)
    return parser.parse_args(own)


def find_config(name: str | None) -> Any:
    if name is None:
        return {}
    is_ready = "/" not in name and not os.path.lexists(name) and (READY_CONFIGS / name).is_file()
    return READY_CONFIGS / name if is_ready else name


def check_settings(settings: dict[str, Any]) -> None:
    if not settings["tracking"]["enabled"]:
        raise slamd.UsageError("the node publishes poses, but tracking.enabled is false; set it to true")
    if settings["source"]["split"] != "none":
        raise slamd.UsageError("the node takes a topic for each camera; leave out source.split")


@script.entry(NAME)
def main() -> int:
    arguments = parse_arguments()
    try:
        import rclpy
        import yaml
        from rclpy.signals import SignalHandlerOptions

        from slamd.ros.node import LOGGER, Node, RosLog
    except ImportError as error:
        raise slamd.MissingExtra(
            f"cannot load ROS 2, Humble or later: {error}; source its setup.bash, and use the Python that it is for"
        ) from None
    try:
        # A signal must end the session first, so that a recording is whole.
        rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise slamd.UsageError(f"ROS did not start: {error}; check what follows {ROS_FLAG}") from None
    ros_node = rclpy.create_node("slamd")
    log = RosLog(ros_node.get_logger())
    LOGGER.addHandler(log)
    LOGGER.setLevel(logging.INFO)
    try:
        with open_frontend(find_config(arguments.config)) as frontend:
            settings = yaml.safe_load(frontend.config_yaml)
            check_settings(settings)
            node = Node(frontend, settings, ros_node)
            script.stop_on_signals(node.stop)
            node.run()
    finally:
        LOGGER.removeHandler(log)
        ros_node.destroy_node()
        rclpy.shutdown()
    return 0
