"""Positioning of chart labels."""

import random
from itertools import combinations

import pytest

from dradar_operator.report.render.label_layout import BoundingBox, ChartPoint, position_labels


@pytest.mark.parametrize("seed", range(5))
def test_dense_labels_do_not_overlap_or_leave_plot_area(seed):
    rng, plot_area = random.Random(seed), BoundingBox(0, 0, 400, 300)
    labels = [(ChartPoint(rng.uniform(250, 400), rng.uniform(0, 150)), "label") for _ in range(15)]
    boxes = [box for box in position_labels(labels, plot_area) if box]
    assert len(boxes) >= 12
    assert all(box.is_inside(plot_area) for box in boxes)
    assert not any(first.has_overlap(second) for first, second in combinations(boxes, 2))
    assert all(box.get_nearest_point(point) != point for box in boxes for point, _ in labels)
