"""What differs between GTSAM 4.3 and its last preview, which is the newest that Python 3.10 can install."""

from __future__ import annotations

from collections import defaultdict

import gtsam

IS_PREVIEW = not hasattr(gtsam, "AttitudeFactorPose3")

AttitudeFactor = gtsam.Pose3AttitudeFactor if IS_PREVIEW else gtsam.AttitudeFactorPose3


def ordering(keys: list[int]) -> gtsam.Ordering:
    order = gtsam.Ordering()
    for key in keys:
        order.push_back(key)
    return order


def eliminate_by_qr(graph: gtsam.GaussianFactorGraph, keys: list[int]) -> gtsam.GaussianBayesNet:
    """Sequential elimination in this order. The preview offers QR only for a single step of it."""
    if not IS_PREVIEW:
        return graph.eliminateSequential(ordering(keys), gtsam.EliminateQR)
    rank = {key: place for place, key in enumerate(keys)}
    by_first_key: dict[int, gtsam.GaussianFactorGraph] = defaultdict(gtsam.GaussianFactorGraph)

    def add(factor: gtsam.GaussianFactor) -> None:
        if own_keys := factor.keys():
            by_first_key[min(own_keys, key=rank.__getitem__)].push_back(factor)

    for place in range(graph.size()):
        add(graph.at(place))
    net = gtsam.GaussianBayesNet()
    for key in keys:
        conditional, rest = gtsam.EliminateQR(by_first_key[key], ordering([key]))
        net.push_back(conditional)
        add(rest)
    return net
