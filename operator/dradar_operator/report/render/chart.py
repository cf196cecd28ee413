"""The SVG scatter plot of pass rate against cost per pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, dist, floor, log10

import htpy as h

from dradar_operator.api.text import sanitize_line
from dradar_operator.report.names import summarize_names
from dradar_operator.report.render.formatting import INTERVAL_TITLE, format_cost, format_percent
from dradar_operator.report.render.label_layout import BoundingBox, ChartPoint, position_labels
from dradar_operator.report.statistics.analysis import LeaderboardRow

_WIDTH_PIXELS, _HEIGHT_PIXELS = 900, 600
_PLOT_AREA = BoundingBox(64, 12, _WIDTH_PIXELS - 24, _HEIGHT_PIXELS - 52)
_MAX_LABEL_LENGTH = 30
_COLOR_COUNT = 4
_MARGIN_DECADES = 0.15
_MAX_TICKS = 10
_MAX_LABEL_DISTANCE_PIXELS = 10  # a more distant label gets a leader line to its point


@dataclass(frozen=True)
class _ChartMarker:
    name: str
    cost: float
    is_cost_lower_bound: bool
    rate: float
    rate_low: float
    rate_high: float
    color_index: int
    """0 for an unranked arm."""


@dataclass(frozen=True)
class _ChartAxis:
    low: float
    high: float
    start_pixel: float
    end_pixel: float

    def convert_to_pixel(self, value: float) -> float:
        fraction = (value - self.low) / (self.high - self.low)
        return round(self.start_pixel + fraction * (self.end_pixel - self.start_pixel), 1)


def render_chart(rows: Sequence[LeaderboardRow]) -> h.Node:
    """Return the chart and its caption. The cost axis is logarithmic, so only arms with a positive cost appear."""
    markers = [marker for row in rows if (marker := _build_marker(row))]
    if not markers:
        return h.p["No chart: no harness has a known, positive cost per pass."]
    cost_axis, rate_axis = _build_axes(markers)
    points = [
        ChartPoint(cost_axis.convert_to_pixel(log10(marker.cost)), rate_axis.convert_to_pixel(marker.rate))
        for marker in markers
    ]
    labels = [
        (point, sanitize_line(marker.name, _MAX_LABEL_LENGTH)) for marker, point in zip(markers, points, strict=True)
    ]
    label_boxes = position_labels(labels, _PLOT_AREA)
    # SVG paints in document order, so the markers come last.
    shapes = [
        *_render_cost_axis(cost_axis),
        *_render_rate_axis(rate_axis),
        *(_render_error_bar(marker, point.x, rate_axis) for marker, point in zip(markers, points, strict=True)),
        *(_render_label(point, text, box) for (point, text), box in zip(labels, label_boxes, strict=True) if box),
        *map(_render_marker, markers, points, strict=True),
    ]
    caption = f"Upper left is better. Vertical bars show the {INTERVAL_TITLE}. A hollow point's cost is a lower bound."
    if len({marker.color_index for marker in markers}) > 1:
        caption += " Colors identify groups; points of different colors are not comparable."
    if None in label_boxes:
        caption += " Hover over an unlabeled point to see its name."
    if omitted_names := {row.arm.name for row in rows} - {marker.name for marker in markers}:
        caption += f" Omitted because the cost per pass is unknown or zero: {summarize_names(omitted_names)}."
    svg = h.svg(
        viewBox=f"0 0 {_WIDTH_PIXELS} {_HEIGHT_PIXELS}", role="img", aria_label="Pass rate against cost per pass"
    )
    return h.div(".scrollable")[svg[shapes]], h.p[sanitize_line(caption)]


def _build_marker(row: LeaderboardRow) -> _ChartMarker | None:
    metrics = row.metrics
    cost, rate, interval = metrics.cost_per_pass, metrics.pass_rate, metrics.pass_rate_interval
    if not cost or rate is None or interval is None:
        return None
    group = row.group or (1 if row.rank else None)
    color_index = (group - 1) % _COLOR_COUNT + 1 if group else 0
    return _ChartMarker(row.arm.name, cost, metrics.is_cost_lower_bound, rate, *interval, color_index)


def _build_axes(markers: Sequence[_ChartMarker]) -> tuple[_ChartAxis, _ChartAxis]:
    log_costs = [log10(marker.cost) for marker in markers]
    min_rate = floor(10 * min(marker.rate_low for marker in markers)) / 10
    max_rate = ceil(10 * max(marker.rate_high for marker in markers)) / 10
    return (
        _ChartAxis(
            min(log_costs) - _MARGIN_DECADES, max(log_costs) + _MARGIN_DECADES, _PLOT_AREA.left, _PLOT_AREA.right
        ),
        _ChartAxis(min_rate, max_rate, _PLOT_AREA.bottom, _PLOT_AREA.top),
    )


def _render_cost_axis(axis: _ChartAxis) -> Iterator[h.Element]:
    for cost in _select_cost_ticks(axis):
        x = axis.convert_to_pixel(log10(cost))
        # A vertical grid line could be mistaken for an error bar, so the axis has only ticks.
        yield _render_line("leader", ChartPoint(x, _PLOT_AREA.bottom), ChartPoint(x, _PLOT_AREA.bottom + 5))
        yield h.text(x=str(x), y=str(_PLOT_AREA.bottom + 20), text_anchor="middle")[f"${cost:g}"]
    center = (_PLOT_AREA.left + _PLOT_AREA.right) / 2
    yield h.text(x=str(center), y=_HEIGHT_PIXELS - 8, text_anchor="middle")["Cost per pass (logarithmic)"]


def _select_cost_ticks(axis: _ChartAxis) -> list[float]:
    """Return the densest series of round amounts that has at most _MAX_TICKS on the axis."""
    for digits in (range(1, 10), (1, 2, 5), (1,)):
        costs = [digit * 10.0**power for power in range(floor(axis.low), ceil(axis.high) + 1) for digit in digits]
        costs = [cost for cost in costs if cost and axis.low <= log10(cost) <= axis.high]
        if len(costs) <= _MAX_TICKS:
            return costs
    return costs[:: ceil(len(costs) / _MAX_TICKS)]


def _render_rate_axis(axis: _ChartAxis) -> Iterator[h.Element]:
    for tenths in range(round(10 * axis.low), round(10 * axis.high) + 1):
        y = axis.convert_to_pixel(tenths / 10)
        yield _render_line("grid-line", ChartPoint(_PLOT_AREA.left, y), ChartPoint(_PLOT_AREA.right, y))
        yield h.text(x=str(_PLOT_AREA.left - 8), y=str(y), dy=4, text_anchor="end")[f"{10 * tenths}%"]
    center = (_PLOT_AREA.top + _PLOT_AREA.bottom) / 2
    yield h.text(transform=f"translate(14 {center}) rotate(-90)", text_anchor="middle")["Pass rate"]


def _render_error_bar(marker: _ChartMarker, x: float, rate_axis: _ChartAxis) -> h.Element:
    start, end = (ChartPoint(x, rate_axis.convert_to_pixel(rate)) for rate in (marker.rate_low, marker.rate_high))
    return _render_line(f"error-bar c{marker.color_index}", start, end)


def _render_label(point: ChartPoint, text: str, box: BoundingBox) -> h.Node:
    edge = box.get_nearest_point(point)
    leader = _render_line("leader", point, edge) if dist(point, edge) > _MAX_LABEL_DISTANCE_PIXELS else None
    return h.text(".label", x=f"{box.left:.1f}", y=f"{box.bottom - 4:.1f}")[text], leader


def _render_marker(marker: _ChartMarker, point: ChartPoint) -> h.Element:
    cost = format_cost(marker.cost, is_lower_bound=marker.is_cost_lower_bound)
    tooltip = f"{sanitize_line(marker.name)}: {format_percent(marker.rate)}, {cost} per pass"
    classes = ["hollow" if marker.is_cost_lower_bound else "solid", f"c{marker.color_index}"]
    return h.circle(class_=classes, cx=str(point.x), cy=str(point.y), r="4.5")[h.title[tooltip]]


def _render_line(css_class: str, start: ChartPoint, end: ChartPoint) -> h.Element:
    return h.line(class_=css_class, x1=f"{start.x:.1f}", y1=f"{start.y:.1f}", x2=f"{end.x:.1f}", y2=f"{end.y:.1f}")
