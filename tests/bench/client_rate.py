"""client_rate.py ENDPOINT COUNT: subscriber_rate.py with the Python package, which decodes and checks every frame."""

import itertools
import json
import sys
import time

import slamd

QUIET_S = 10


def main(endpoint: str, wanted: int) -> None:
    times_s: list[float] = []
    size = 0
    with slamd.subscribe(endpoint, "features", timeout=QUIET_S) as stream:
        for frame in itertools.islice(stream, wanted):
            assert frame.features
            size += frame.features.left.descriptors.nbytes + frame.features.right.descriptors.nbytes
            times_s.append(time.perf_counter())
    print(json.dumps({"frames": len(times_s), "bytes": size, "seconds": times_s[-1] - times_s[0]}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
