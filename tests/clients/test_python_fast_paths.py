"""Large messages, and the chunks that are read ahead, arrive whole or are refused."""

import numpy as np
import pytest
from mcap.writer import CompressionType, Writer
from python_wire import packed

import slamd
import slamd.decode
import slamd.mcap_file

RANDOM = np.random.default_rng(0)


def keypoints(count=600, **changes):
    sizes = {"xy": 8, "size": 4, "angle": 4, "response": 4, "octave": 1, "laplacian": 1, "descriptors": 256}
    arrays = {name: RANDOM.bytes(count * size) for name, size in sizes.items()}
    return {"count": count, "descriptor_length": 64, **arrays, **changes}


def features(**changes):
    return packed("features", **{"frame": {"index": 7}, "left": keypoints(), "right": keypoints(), **changes})[1]


def decoded(body):
    return slamd.decode.decode("features", memoryview(body), "here").part


def test_large_features_are_aligned_and_read_only():
    sent = {"left": keypoints(1200), "right": keypoints(0)}
    part = decoded(features(**sent))
    for side, fields in sent.items():
        for name in fields.keys() - {"count", "descriptor_length"}:
            array = getattr(getattr(part, side), name)
            assert array.flags.aligned and not array.flags.writeable and array.tobytes() == fields[name]


def test_malformed_large_features_are_refused():
    bodies = [features()[:-1], features() + b"\0", features(frame=None)]
    bodies += [features(left=keypoints(descriptors=bytes(size))) for size in (600 * 256 - 1, 600 * 256 + 1)]
    bodies += [features(right=keypoints(descriptors_i8=bytes(600 * 64)))]
    for body in bodies:
        with pytest.raises(slamd.Malformed):
            decoded(body)


@pytest.mark.parametrize("compression", [CompressionType.NONE, CompressionType.ZSTD])
@pytest.mark.parametrize("lost", [None, 0, 9, 23])
def test_chunks_of_any_size_are_read_ahead_and_checked(tmp_path, compression, lost):
    path = tmp_path / "chunks.mcap"
    messages = [RANDOM.bytes(size) for size in [900_000, 1000, 700_000, 1_200_000, 300_000, 5_000_000] * 4]
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=1, compression=compression)
        writer.start()
        channel = writer.register_channel("any", "", 0)
        for message in messages:
            writer.add_message(channel, 0, message, 0)
        writer.finish()
    if lost is not None:
        data = bytearray(path.read_bytes())
        data[data.index(messages.pop(lost)[5000:5016])] ^= 1
        path.write_bytes(data)
    with path.open("rb") as file:
        mcap = slamd.mcap_file.McapFile(file)
        mcap.summary_records()
        read = [bytes(record.data) for record in mcap.records() if isinstance(record, slamd.mcap_file.Message)]
        mcap.close()
    assert read == messages and (mcap.damage is None) == (lost is None)
