"""Grows circles from random places by gradient ascent, against a penalty on overlaps that stiffens."""

import numpy as np

STARTS = 4  # assay: 1..32
STEPS = 200  # assay: 50..2000
RATE = 0.01  # assay: 0.0005..0.2
FINAL_RATE = 0.001  # assay: 0.000001..0.01
STIFFNESS = 10.0  # assay: 1..1000
FINAL_STIFFNESS = 100.0  # assay: 30..100000
MOMENTUM = 0.5  # assay: 0.1..0.99
SHAKE = 0.001  # assay: 0.0001..0.1
MARGIN = 1e-12  # assay: freeze (room for rounding)


def pack(count, seed):
    """A row of x, y and radius for each circle."""
    rng = np.random.default_rng(seed)
    circles = rng.random((STARTS, count, 3)) * [1, 1, 0]
    velocity, scale = np.zeros_like(circles), np.ones_like(circles)
    for step in range(STEPS):
        done = step / STEPS
        slope = gradient(circles, STIFFNESS * (FINAL_STIFFNESS / STIFFNESS) ** done)
        velocity += (1 - MOMENTUM) * (slope - velocity)
        scale += (slope**2 - scale) / 20
        rate = RATE * (FINAL_RATE / RATE) ** done
        shake = SHAKE * rate / RATE * rng.standard_normal(circles.shape)
        circles = np.clip(circles + rate * velocity / np.sqrt(scale + MARGIN) + shake, 0, 1)
    return max(map(without_overlap, circles), key=lambda packing: packing[:, 2].sum())


def gradient(circles, stiffness):
    """Of the sum of radii, less stiffness / 2 times the squared overlaps, for all starts at once."""
    points, radii = circles[..., 0] + 1j * circles[..., 1], circles[..., 2]
    apart = points[:, :, None] - points[:, None]
    distance = abs(apart) + np.eye(radii.shape[1]) * 9 + MARGIN
    overlap = np.maximum(radii[:, :, None] + radii[:, None] - distance, 0)
    push = (overlap / distance * apart).sum(2)
    low = np.maximum(radii[..., None] - circles[..., :2], 0)
    high = np.maximum(radii[..., None] + circles[..., :2] - 1, 0)
    move = np.stack([push.real, push.imag], 2) + low - high
    grow = 1 - stiffness * (overlap.sum(2) + (low + high).sum(2))
    return np.dstack([stiffness * move, grow])


def without_overlap(circles):
    """Shrinks each circle out of its worst overlap, then lets each in turn fill the room that it has."""
    centres = circles[:, :2]
    distance = np.linalg.norm(centres[:, None] - centres, axis=2)
    np.fill_diagonal(distance, np.inf)
    side = np.minimum(centres, 1 - centres).min(1)
    radii = np.minimum(circles[:, 2], side)
    radii *= np.minimum((distance / (radii[:, None] + radii + MARGIN)).min(1), 1)
    for at in range(len(radii)):
        radii[at] = min(side[at], (distance[at] - radii).min())
    return np.column_stack([centres, np.maximum(radii - MARGIN, 0)])
