"""The reader's short cuts give what the usual ways give, and refuse what those refuse."""

import dataclasses
import zlib

import numpy as np
import pytest
from mcap.writer import CompressionType, Writer
from python_wire import packed

import harness
import slamd
import slamd.crc
import slamd.decode
import slamd.mcap_file

RANDOM = np.random.default_rng(0)


def keypoints(count=600, **changes):
    sizes = {"xy": 8, "size": 4, "angle": 4, "response": 4, "octave": 1, "laplacian": 1, "descriptors": 256}
    arrays = {name: RANDOM.bytes(count * size) for name, size in sizes.items()}
    return {"count": count, "descriptor_length": 64, **arrays, **changes}


def features(**changes):
    return packed("features", **{"frame": {"index": 7}, "left": keypoints(), "right": keypoints(), **changes})[1]


def outcome(body):
    try:
        decoded = slamd.decode.decode("features", memoryview(body), "here")
    except slamd.Malformed:
        return "malformed"
    arrays = [
        getattr(side, field.name) for side in vars(decoded.part).values() for field in dataclasses.fields(side)[1:]
    ]
    assert all(array.flags.aligned and not array.flags.writeable for array in arrays)
    return decoded[:3], [(array.dtype, array.shape, array.tobytes()) for array in arrays]


def test_large_features_are_as_protobuf_reads_them(monkeypatch):
    usual = features()
    assert slamd.decode.large_features_from(harness.schema().Features(), memoryview(usual))
    bodies = [usual, usual[:-1], usual + b"\0", usual + usual, usual + b"\x78\x01", usual + b"\x82\x01\x00"]
    bodies += [features(frame=None), features(frame={}), features(left=keypoints(1200), right=keypoints(0))]
    bodies += [features(left=keypoints(descriptors=bytes(size))) for size in (600 * 256 - 1, 600 * 256 + 1)]
    bodies += [features(right=keypoints(descriptors_i8=bytes(600 * 64)))]
    # Each bit of the first tags and lengths, and of those before the last descriptors.
    for offset in (*range(16), *range(len(usual) - 600 * 256 - 8, len(usual) - 600 * 256)):
        bodies += [usual[:offset] + bytes([usual[offset] ^ 1 << bit]) + usual[offset + 1 :] for bit in range(8)]
    for body in bodies:
        ours = outcome(body)
        with monkeypatch.context() as patch:
            patch.setattr(slamd.decode, "LARGE_FEATURES_BYTES", 1 << 40)
            assert outcome(body) == ours


@pytest.mark.parametrize("has_libdeflate", [True, False])
def test_the_crc_is_zlibs(monkeypatch, has_libdeflate):
    if has_libdeflate:
        assert slamd.crc.libdeflate_crc32()
    else:
        monkeypatch.setattr(slamd.crc, "libdeflate_crc32", lambda: None)
    for size in (1, 1000, 100_001):
        data = memoryview(RANDOM.bytes(size))[1:]
        assert slamd.crc.crc32(data) == zlib.crc32(data)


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
