"""subscriber_rate.py ENDPOINT COUNT: subscriber_rate.c as a stock pyzmq subscriber."""

import contextlib
import json
import sys
import time

import zmq

QUIET_MS = 10000


def main(endpoint: str, wanted: int) -> None:
    times_s: list[float] = []
    size = 0
    with zmq.Context() as context, context.socket(zmq.SUB) as socket, contextlib.suppress(zmq.Again):
        socket.rcvtimeo, socket.linger = QUIET_MS, 0
        socket.subscribe("features")
        socket.connect(endpoint)
        while len(times_s) < wanted:
            _, body = socket.recv_multipart()
            size += len(body)
            times_s.append(time.perf_counter())
    print(json.dumps({"frames": len(times_s), "bytes": size, "seconds": times_s[-1] - times_s[0] if times_s else 0}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
