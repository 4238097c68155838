"""From what the user typed to the jobs, with every setting checked by slamd before any job runs."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slamd import TOPICS, UsageError
from slamd.batch.input_list import read_list

MAX_JOBS = 100_000
FIXED = {
    "source.speed": "max",
    "source.loop": "false",
    "publish.endpoint": "none",
    "publish.viewer_endpoint": "none",
    "publish.wait_for": "0",
    "control.endpoint": "none",
    "control.paused": "false",
    "security.key": "",
    "security.clients": "",
    "record.overwrite": "false",
    "record.split_mib": "none",
    "record.keep_mib": "none",
    "trajectory.path": "",
}
"""What makes a job play one lap alone and at full speed, whatever its config says."""
RESERVED = {"device": "use --device", "source.path": "name the inputs", "record.path": "use --out"}
PATH_KEYS = ("camera.calibration", "camera.mask")
SWEEP_VALUE = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|((?!["'\s])(?:\[[^\[\]]*\]|[^,\[\]])+?))\s*(?:,|\Z)""")


@dataclass(frozen=True)
class Job:
    label: str  # the input as the user wrote it
    input: Path  # absolute, like every path here
    config: Path | None
    settings: dict[str, str]  # of --set and the sweep
    swept: dict[str, str]
    folder: str | None  # where relative paths in the settings start

    @property
    def name(self) -> str:
        """For its files: readable, and the same in any batch that has this job and in no other."""
        identity = json.dumps([str(self.input), str(self.config), self.settings, self.folder], sort_keys=True)
        is_generic = self.input.name.isdigit() or self.input.name == "mav0"
        parents = [part for part in self.input.parent.parts if part not in ("sequences", "dataset")]
        words = [*parents[-1:] * is_generic, self.input.name, *itertools.chain(*self.swept.items())]
        readable = re.sub(r"[^\w.]+", "-", "-".join(words)).encode()[:160].decode(errors="ignore").strip("-.")
        return f"{readable or 'input'}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"

    @property
    def title(self) -> str:
        return " ".join([self.label, *(f"{key}={value}" for key, value in self.swept.items())])

    def arguments(self) -> list[str]:
        return arguments(self.config, {**self.settings, "source.path": str(self.input)})


def arguments(config: Path | None, settings: dict[str, str]) -> list[str]:
    flags = [f"--set={key}={value}" for key, value in {**settings, **FIXED}.items()]
    return [str(config), *flags] if config else flags


def find_program(name: str) -> str:
    path = shutil.which(os.path.expanduser(name))
    if not path:
        raise UsageError(f"found no program '{name}'; put slamd on PATH, or give --slamd PATH")
    return os.path.abspath(path)


def check(program: str, words: list[str], folder: str | None = None) -> subprocess.CompletedProcess[str]:
    command = [program, "check", "--device=cpu", *words]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise UsageError(f"cannot run '{program}': {error.strerror}; give slamd's path with --slamd") from None


def last_message(log: str) -> str:
    return log.rpartition("\nslamd: ")[2].removeprefix("slamd: ").strip()


def find_config(program: str, name: str) -> Path:
    path = Path(os.path.expanduser(name))
    if path.is_file():
        return path.absolute()
    if "/" in name:
        raise UsageError(f"the config '{name}' is not a file; check the path")
    # Only slamd knows where its shipped configs are. In an empty folder they all play the rendered sample.
    with tempfile.TemporaryDirectory() as folder:
        result = check(program, arguments(path, {"source.count": "1", "surf.enabled": "false"}), folder)
    found = re.match(r"config: +(.+)", result.stdout)
    if not found:
        raise UsageError(last_message(result.stderr))
    return Path(found[1])


def load_yaml(text: str | bytes, keeps_text: bool = False) -> Any:
    """None if it is no YAML. With `keeps_text`, a scalar such as 010 or `on` stays a string."""
    import yaml  # type: ignore[import-untyped, unused-ignore]

    try:
        return yaml.load(text, yaml.BaseLoader if keeps_text else yaml.SafeLoader)
    except (yaml.YAMLError, ValueError):
        return None


def config_device(config: Path | None) -> str:
    document = load_yaml(config.read_bytes()) if config else None
    keys = {str(key).lower(): value for key, value in document.items()} if isinstance(document, dict) else {}
    device = keys.get("device") or "auto"
    return json.dumps(device, default=str) if isinstance(device, list) else str(device)


def named_files(jobs: list[Job]) -> Iterator[Path]:
    """The inputs, the config, and the calibrations and masks that it or the settings name."""
    yield from {job.input for job in jobs}
    for value in {job.settings[key] for job in jobs for key in PATH_KEYS if key in job.settings}:
        yield from (Path(os.path.expanduser(item)) for item in list_items(value))
    if config := jobs[0].config:
        yield config
        yield from (config.parent / os.path.expanduser(text) for text in strings_in(load_yaml(config.read_bytes())))


def strings_in(node: object, depth: int = 3) -> Iterator[str]:
    """Down to the items of a list in a section."""
    if isinstance(node, str):
        yield node
    elif depth and isinstance(node, (dict, list)):
        for child in node.values() if isinstance(node, dict) else node:
            yield from strings_in(child, depth - 1)


def check_settings(program: str, config: Path | None, settings: dict[str, str]) -> None:
    """slamd reads its settings before its input, so with good ones it gets as far as missing that."""
    with tempfile.TemporaryDirectory() as folder:
        result = check(program, arguments(config, {**settings, "source.path": f"{folder}/absent"}))
    if result.returncode == UsageError.exit_code:
        raise UsageError(last_message(result.stderr).removeprefix("--set: "))
    for topic in list_items(settings.get("record.topics", "")):
        if topic.lower() not in ("session", *TOPICS):
            raise UsageError(f"record.topics: unknown topic '{topic}'; use {', '.join(TOPICS)}")
    for key in PATH_KEYS:
        for path in list_items(settings.get(key, "")):
            if not os.path.exists(os.path.expanduser(path)):
                raise UsageError(f"{key}: '{path}' does not exist; check the path")


def list_items(value: str) -> list[str]:
    """Of a value for a key that takes a list: a YAML list in brackets, or else one item."""
    items = load_yaml(value, keeps_text=True) if value.startswith("[") else None
    return list(filter(None, map(str, items) if isinstance(items, list) else [value]))


def split_setting(flag: str, text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    key = key.strip().lower()
    if not (key and equals):
        raise UsageError(f"{flag} takes KEY=VALUE, such as surf.threshold=400, not '{text}'")
    if key in RESERVED or FIXED.get(key, value.lower()) != value.lower():
        cure = RESERVED.get(key, "leave it out, as a job plays one lap at full speed, and only records")
        raise UsageError(f"{flag}: the batch sets '{key}' itself; {cure}")
    return key, value


def parse_sweeps(texts: list[str]) -> dict[str, list[str]]:
    sweeps: dict[str, list[str]] = {}
    for text in texts:
        key, rest = split_setting("--sweep", text)
        values = sweeps.setdefault(key, [])
        while found := SWEEP_VALUE.match(rest):
            values.append(found[found.lastindex or 0])
            rest = rest[found.end() :]
        if rest.strip() or not values:
            raise UsageError(
                f"--sweep {text}: a value is empty, or a bracket or quote is not closed; "
                'write KEY=A,B, with a list as [A,B] and any other value that has a comma or bracket as "A,B"'
            )
    return sweeps


def is_config(word: str) -> bool:
    return word.lower().endswith((".yaml", ".yml")) and not is_bag_metadata(Path(os.path.expanduser(word)))


def is_bag_metadata(path: Path) -> bool:
    """That file stands for its folder, as it does for slamd."""
    return path.name == "metadata.yaml" and any(any(path.parent.glob(f"*.{kind}*")) for kind in ("db3", "mcap", "bag"))


def make_jobs(program: str, operands: list[str], lists: list[Path], sets: list[str], sweeps: list[str]) -> list[Job]:
    configs = [word for word in operands if is_config(word)]
    if len(configs) > 1:
        raise UsageError(f"'{configs[0]}' and '{configs[1]}' are both configs; give one, and run a batch for each")
    named = [(word, Path(os.path.expanduser(word))) for word in operands if word and word not in configs]
    inputs: dict[str, tuple[str, Path]] = {}
    for label, given in itertools.chain(named, *map(read_list, lists)):
        path = given.parent if is_bag_metadata(given) else given
        real = os.path.realpath(path)  # a link's own name is kept, for KITTI's poses/NAME.txt and for the reader
        inputs.setdefault(real, (label, Path(real) if ".." in path.parts else path.absolute()))
    if not inputs:
        raise UsageError("there is no input; name datasets or bags, or give --list FILE with one a line")

    fixed, swept = dict(split_setting("--set", text) for text in sets), parse_sweeps(sweeps)
    if (count := len(inputs) * math.prod(map(len, swept.values()))) > MAX_JOBS:
        raise UsageError(f"that makes {count} jobs, and the limit is {MAX_JOBS}; sweep fewer values")
    config = find_config(program, configs[0]) if configs else None
    for turn in range(max(map(len, swept.values()), default=1)):
        check_settings(program, config, {**fixed, **{key: each[turn % len(each)] for key, each in swept.items()}})

    folder = os.getcwd() if any(key in fixed or key in swept for key in PATH_KEYS) else None
    choices = [dict(zip(swept, values)) for values in itertools.product(*map(dict.fromkeys, swept.values()))]
    return [Job(*each, config, {**fixed, **choice}, choice, folder) for each in inputs.values() for choice in choices]
