"""Tests of DPP and random sampling."""

import math
import random

import pytest

from dradar_operator.campaigns.evolution.sampling import sample_dpp, sample_random

TWO_SIMILAR_ONE_DISTINCT = [[1, 0], [0.99, 0.1], [0, 5]]


def compute_determinant(matrix):
    minors = ([row[:j] + row[j + 1 :] for row in matrix[1:]] for j in range(len(matrix)))
    return sum((-1) ** j * matrix[0][j] * compute_determinant(minor) for j, minor in enumerate(minors)) if matrix else 1


def test_dpp_greedily_maximizes_determinant():
    rng = random.Random(1)
    vectors = [[rng.gauss(0, 1) for _ in range(6)] for _ in range(15)]
    difficulties = [rng.uniform(0, 10) for _ in vectors]
    rows = [
        [max(difficulty / 10, 0.1) ** (0.7 / 0.6) * x / math.hypot(*vector) for x in vector]
        for difficulty, vector in zip(difficulties, vectors, strict=True)
    ]

    def compute_volume(tasks):
        return compute_determinant(
            [[sum(x * y for x, y in zip(rows[i], rows[j], strict=True)) for j in tasks] for i in tasks]
        )

    expected = []
    for _ in range(5):
        expected.append(max(range(15), key=lambda task: compute_volume([*expected, task])))
    assert sample_dpp(difficulties, vectors, 5, 0.7) == expected


@pytest.mark.parametrize(("theta", "expected"), [(0, [0, 2]), (0.7, [1, 2]), (1, [1, 0])])
def test_dpp_theta_trades_diversity_for_difficulty(theta, expected):
    assert sample_dpp([8, 9, 3], TWO_SIMILAR_ONE_DISTINCT, 2, theta) == expected


def test_dpp_omits_tasks_that_add_no_volume():
    assert sample_dpp([5, 5, 5], [[1, 2]] * 3, 3, 0.7) == [0]
    assert sample_dpp([], [], 3, 0.7) == []


@pytest.mark.parametrize(
    ("difficulties", "vectors", "theta", "message"),
    [([1], [[1]], 2, "theta"), ([1], [], 0, "one vector"), ([math.nan], [[1]], 0, "0 to 10"), ([1], [[0]], 0, "zero")],
)
def test_dpp_rejects_invalid_arguments(difficulties, vectors, theta, message):
    with pytest.raises(ValueError, match=message):
        sample_dpp(difficulties, vectors, 1, theta)


def test_random_sample_depends_on_seed_not_input_order():
    names = [f"task-{n}" for n in range(50)]
    assert sample_random(names, 5, 0) == sample_random(names[::-1], 5, 0) != sample_random(names, 5, 1)
    assert sorted(sample_random(names, 99, 0)) == sorted(names)
