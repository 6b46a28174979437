"""Turned rectangles around lines of text."""

from collections.abc import Iterable
from math import atan2, cos, hypot, pi, remainder, sin
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

SAME_BOX = 0.88  # the intersection over union from which a second box is not worth reading
SAME_PLACE = 0.6  # the overlap from which two boxes show the same text


class Rectangle(NamedTuple):
    """Its centre and size in pixels, and the `angle` of its text's way from left to right.

    The angle is in radians, clockwise from the image's x axis.
    """

    x: float
    y: float
    width: float
    height: float
    angle: float

    @classmethod
    def around(cls, points: NDArray, angle: float) -> Self:
        """Return the least rectangle at this angle that holds (n, 2) points."""
        turned = points @ _axes(angle).T
        low, high = turned.min(axis=0), turned.max(axis=0)
        (x, y), (width, height) = ((low + high) / 2 @ _axes(angle)).tolist(), (high - low).tolist()
        return cls(x, y, width, height, angle)

    @classmethod
    def of(cls, corners: NDArray) -> Self:
        """Return the rectangle around four corners, which go clockwise from the text's top left."""
        across, down = corners[1] - corners[0] + corners[2] - corners[3]
        return cls.around(corners, atan2(down, across))

    @property
    def aspect(self) -> float:
        return self.width / self.height

    @property
    def corners(self) -> NDArray:
        """The (4, 2) corners, clockwise from the text's top left."""
        half = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (self.width / 2, self.height / 2)
        return half @ _axes(self.angle) + (self.x, self.y)

    def turned(self, quarters: int) -> "Rectangle":
        """Return the same place, for text that runs so many quarter turns further clockwise."""
        width, height = (self.height, self.width) if quarters % 2 else (self.width, self.height)
        return Rectangle(self.x, self.y, width, height, remainder(self.angle + quarters * pi / 2, 2 * pi))

    def grown(self, along: float, across: float) -> "Rectangle":
        """Add margins, in heights, at each end and on each side."""
        return self._replace(
            width=self.width + 2 * along * self.height, height=self.height * (1 + 2 * across)
        )

    def rows(self, count: int) -> list["Rectangle"]:
        """Cut it into so many lines of equal height."""
        height = self.height / count
        centres = np.outer((np.arange(count) - (count - 1) / 2) * height, _axes(self.angle)[1]) + self[:2]
        return [Rectangle(x, y, self.width, height, self.angle) for x, y in centres.tolist()]

    def offset(self, x: float, y: float) -> tuple[float, float]:
        """Return how far a point lies from the centre: along the text, and below it."""
        right, down, c, s = x - self.x, y - self.y, cos(self.angle), sin(self.angle)
        return right * c + down * s, down * c - right * s

    def turn_to(self, other: "Rectangle") -> float:
        """Return the angle between the ways that their texts run, from 0 to pi."""
        return abs(remainder(self.angle - other.angle, 2 * pi))

    def shared_area(self, other: "Rectangle") -> float:
        reach = hypot(self.width, self.height) + hypot(other.width, other.height)
        if 2 * hypot(self.x - other.x, self.y - other.y) > reach:
            return 0.0
        return cv2.intersectConvexConvex(self.corners.astype(np.float32), other.corners.astype(np.float32))[0]

    def overlap(self, other: "Rectangle") -> float:
        """Return the share of the smaller one that lies within the other."""
        return self.shared_area(other) / min(self.width * self.height, other.width * other.height)

    def iou(self, other: "Rectangle") -> float:
        """Return the intersection over the union."""
        shared = self.shared_area(other)
        return shared / (self.width * self.height + other.width * other.height - shared)

    def from_patch(self, width: int, height: int) -> NDArray:
        """Return the (2, 3) map from a patch of this size, which the rectangle fills, to the image."""
        axes = _axes(self.angle).T * (self.width / width, self.height / height)
        return np.column_stack([axes, self[:2] - axes @ (width / 2, height / 2)])


def both_ways(places: Iterable[Rectangle]) -> list[Rectangle]:
    """Return each place, followed by itself for text that is upside down."""
    return [way for place in places for way in (place, place.turned(2))]


def _axes(angle: float) -> NDArray:
    """Return the unit vectors along the text and down across it, as rows."""
    return np.array([(cos(angle), sin(angle)), (-sin(angle), cos(angle))])
