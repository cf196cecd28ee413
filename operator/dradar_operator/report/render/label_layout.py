"""Layout of a chart's labels, such that no label overlaps a point or another label."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

# Labels use a 12px monospace font, so their size is known without measuring the text.
_CHARACTER_WIDTH_PIXELS = 7.3
_LINE_HEIGHT_PIXELS = 15
_POINT_RADIUS_PIXELS = 7
_LABEL_DISTANCES_PIXELS = (9, 15, 26, 40, 56)


class ChartPoint(NamedTuple):
    x: float
    y: float


class BoundingBox(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def has_overlap(self, other: BoundingBox) -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def is_inside(self, outer: BoundingBox) -> bool:
        return (
            outer.left <= self.left
            and self.right <= outer.right
            and outer.top <= self.top
            and self.bottom <= outer.bottom
        )

    def get_nearest_point(self, point: ChartPoint) -> ChartPoint:
        """Return the point of this box that is nearest to `point`."""
        return ChartPoint(min(max(point.x, self.left), self.right), min(max(point.y, self.top), self.bottom))


def position_labels(labels: Sequence[tuple[ChartPoint, str]], plot_area: BoundingBox) -> list[BoundingBox | None]:
    """Return the box of each label, or None for a label that has no free position near its point."""
    radius = _POINT_RADIUS_PIXELS
    occupied_boxes = [BoundingBox(x - radius, y - radius, x + radius, y + radius) for (x, y), _ in labels]
    label_boxes = []
    for point, text in labels:
        free_boxes = (
            box
            for box in _generate_candidate_boxes(point, text)
            if box.is_inside(plot_area) and not any(map(box.has_overlap, occupied_boxes))
        )
        if label_box := next(free_boxes, None):
            occupied_boxes.append(label_box)
        label_boxes.append(label_box)
    return label_boxes


def _generate_candidate_boxes(point: ChartPoint, text: str) -> Iterator[BoundingBox]:
    """Yield boxes by increasing distance: beside `point`, then above and below it, then diagonal to it."""
    width = _CHARACTER_WIDTH_PIXELS * sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
    height = _LINE_HEIGHT_PIXELS
    for distance in _LABEL_DISTANCES_PIXELS:
        vertical_distance = distance + height / 2  # avoids the labels beside the point
        right, center, left = point.x + distance, point.x - width / 2, point.x - distance - width
        above, middle, below = point.y - vertical_distance - height, point.y - height / 2, point.y + vertical_distance
        corners = [(x, y) for y in (above, below) for x in (right, left)]
        for x, y in [(right, middle), (left, middle), (center, above), (center, below), *corners]:
            yield BoundingBox(x, y, x + width, y + height)
