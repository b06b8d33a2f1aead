"""Line centerlines, their mapping to page coordinates, and bounding boxes."""

import cmath
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ocr_plugins.imaging.arrays import Floats, Points
from ocr_plugins.results import Box


@dataclass(frozen=True, eq=False)
class Track:
    """The centerline of a text line: a straight axis, with a varying offset and body height.

    Line coordinates are `along`, in pixels from `origin`, and `across`, in body heights below
    the centerline. In page coordinates, the center of the first pixel is (0.5, 0.5).
    """

    origin: tuple[float, float]
    angle: float  # radians, clockwise from left-to-right
    length: float
    # pixels from the axis down to the centerline, sampled evenly from start to end
    offsets: Floats
    heights: Floats  # the body height in pixels at the same samples

    @classmethod
    def level(cls, left: float, right: float, centre: float, height: float) -> Track:
        """Create a straight horizontal track from x=`left` to x=`right` at y=`centre`, in pixels."""
        return cls((left, centre), 0.0, right - left, np.zeros(2), np.full(2, float(height)))

    @cached_property
    def height(self) -> float:
        """The mean body height in pixels."""
        return math.fsum(self.heights.tolist()) / len(self.heights)

    @cached_property
    def is_straight(self) -> bool:
        """Whether `offsets` and `heights` are both constant."""
        return len({*self.offsets.tolist()}) == len({*self.heights.tolist()}) == 1

    @cached_property
    def steps(self) -> Floats:
        """The `along` coordinates at which `offsets` and `heights` are sampled."""
        return np.arange(len(self.offsets)) * (self.length / (len(self.offsets) - 1))

    @cached_property
    def centres(self) -> list[complex]:
        """The centerline's page coordinates at `steps`, as x + iy."""
        # Most tracks have two samples, for which Python scalars are several times faster than
        # arrays.
        origin, direction = complex(*self.origin), self.direction
        step = self.length / (len(self.offsets) - 1)
        return [
            complex(index * step, offset) * direction + origin
            for index, offset in enumerate(self.offsets.tolist())
        ]

    @cached_property
    def spine(self) -> Floats:
        """`centres` as a (sample count, 2) array of x and y."""
        return to_xy_pairs(np.array(self.centres))

    @cached_property
    def middle(self) -> complex:
        """The mean of `centres`."""
        return sum(self.centres) / len(self.centres)

    @property
    def ends(self) -> tuple[complex, complex]:
        """The first and the last of `centres`."""
        return self.centres[0], self.centres[-1]

    @cached_property
    def direction(self) -> complex:
        """The unit vector of the axis, as x + iy."""
        return cmath.rect(1, self.angle)

    def __post_init__(self) -> None:
        # numpy scalars would promote every coordinate map computed from them to float64.
        object.__setattr__(self, "origin", (float(self.origin[0]), float(self.origin[1])))
        object.__setattr__(self, "length", float(self.length))

    def axes(self, along: Floats) -> tuple[Points, Points]:
        """Return the centerline points at `along`, and the downward normals of one body height
        there.

        Both are complex page coordinates with the shape of `along`.
        """
        normal = 1j * self.direction
        if self.is_straight:
            normals = np.full(np.shape(along), self.height * normal)
            return along * self.direction + self.centres[0], normals
        offset, height = self._interpolate_samples(along)
        return (along + 1j * offset) * self.direction + complex(*self.origin), height * normal

    def to_page(self, along: Floats, across: Floats) -> tuple[Floats, Floats]:
        """Convert the line coordinates `along` and `across` to page x and y."""
        centers, normals = self.axes(along)
        points = centers + across * normals
        return points.real, points.imag

    def from_page(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Convert page `x` and `y` to the line coordinates `along` and `across`."""
        cos, sin = self.direction.real, self.direction.imag
        x, y = x - self.origin[0], y - self.origin[1]
        along = x * cos + y * sin
        if self.is_straight:
            return along, (y * cos - x * sin - float(self.offsets[0])) / self.height
        offset, height = (
            values.astype(along.dtype, copy=False) for values in self._interpolate_samples(along)
        )
        return along, (y * cos - x * sin - offset) / height

    def outline(self, reach: float) -> Floats:
        """Return the (point count, 2) polygon that extends `reach` body heights to either side."""
        normal = 1j * reach * self.direction
        sides = [
            (center - height * normal, center + height * normal)
            for center, height in zip(self.centres, self.heights.tolist(), strict=True)
        ]
        upper, lower = zip(*sides, strict=True)
        return to_xy_pairs(np.array(upper + lower[::-1]))

    def between(self, start: float, stop: float) -> Track:
        """Return the section from `start` to `stop` along the track; either may lie beyond its ends."""
        samples, sample_count = (self.offsets, self.heights), len(self.offsets)
        if not self.is_straight:
            samples = self._interpolate_samples(
                np.arange(sample_count) * ((stop - start) / (sample_count - 1)) + start
            )
        return Track(self._get_axis_point(start), self.angle, stop - start, *samples)

    def extended(self, margin: float) -> Track:
        """Return the track lengthened by `margin` pixels at each end."""
        return self.between(-margin, self.length + margin)

    def turned(self) -> Track:
        """Return the same centerline traversed from its other end."""
        angle = math.remainder(self.angle + math.pi, math.tau)
        return Track(
            self._get_axis_point(self.length),
            angle,
            self.length,
            -self.offsets[::-1],
            self.heights[::-1],
        )

    def _get_axis_point(self, along: float) -> tuple[float, float]:
        x, y = self.origin
        return x + along * math.cos(self.angle), y + along * math.sin(self.angle)

    def _interpolate_samples(self, along: Floats) -> tuple[Floats, Floats]:
        steps = self.steps
        return np.interp(along, steps, self.offsets), np.interp(along, steps, self.heights)


def to_xy_pairs(points: Points) -> Floats:
    """View complex128 `points` of any shape as float64, with x and y along a new last axis."""
    return points[..., None].view(np.float64)


def compute_bounding_box(x: Floats, y: Floats, width: int, height: int) -> Box:
    """Return the non-empty bounding box of the points `x`, `y`, clipped to `width` x `height`."""
    edges = int(x.min()), int(y.min()), math.ceil(x.max()), math.ceil(y.max())
    return clip_box(edges, width, height)


def clip_box(edges: Iterable[int], width: int, height: int) -> Box:
    """Clip `edges` (left, top, right, bottom) to a non-empty box within `width` x `height`."""
    left, top, right, bottom = edges
    left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
    return Box(left, top, max(min(right, width), left + 1), max(min(bottom, height), top + 1))
