"""The algorithms that sample a coreset from the task pool."""

import hashlib
import json
import math
from collections.abc import Sequence

_MAX_DIFFICULTY = 10
_MIN_QUALITY = 0.1
_MIN_RESIDUAL = 1e-10


def sample_dpp(difficulties: Sequence[float], vectors: Sequence[Sequence[float]], size: int, theta: float) -> list[int]:
    """Return the indexes of difficult and dissimilar tasks: the greedy MAP of a determinantal point process.

    With `theta` 0 only diversity counts, and with 1 only difficulty. The indexes are in selection order, and there are
    fewer than `size` if the remaining tasks add no volume. Raise ValueError for invalid arguments.
    """
    _validate_dpp_arguments(difficulties, vectors, theta)
    indexes = range(len(vectors))
    if theta == 1 or not indexes:
        return sorted(indexes, key=lambda index: -difficulties[index])[: max(size, 0)]
    norms = [math.hypot(*vector) for vector in vectors]
    if invalid_norms := [norm for norm in norms if not 0 < norm < math.inf]:
        raise ValueError(f"vectors must be finite and non-zero, got one with norm {invalid_norms[0]}")
    qualities = [max(difficulty / _MAX_DIFFICULTY, _MIN_QUALITY) for difficulty in difficulties]
    max_quality, alpha = max(qualities), theta / (2 * (1 - theta))
    weights = [(quality / max_quality) ** alpha for quality in qualities]
    scales = [weight / norm for weight, norm in zip(weights, norms, strict=True)]

    # An incremental Cholesky factorization, which computes only the kernel rows of selected tasks.
    residuals = {index: weights[index] ** 2 for index in indexes}
    cholesky: list[list[float]] = [[] for _ in indexes]
    selected: list[int] = []
    while residuals and len(selected) < size:
        pivot = max(residuals, key=residuals.__getitem__)
        if (residual := residuals.pop(pivot)) <= _MIN_RESIDUAL:
            break
        selected.append(pivot)
        for index in residuals:
            kernel = scales[pivot] * scales[index] * math.sumprod(vectors[pivot], vectors[index])
            cholesky[index].append((kernel - math.sumprod(cholesky[pivot], cholesky[index])) / math.sqrt(residual))
            residuals[index] -= cholesky[index][-1] ** 2
    return selected


def sample_random(names: Sequence[str], size: int, seed: int) -> list[str]:
    """Return `size` names, ranked by a seeded hash, so that input order and Python version do not affect the result."""
    ranked = sorted(set(names), key=lambda name: hashlib.sha256(json.dumps([seed, name]).encode()).digest())
    return ranked[: max(size, 0)]


def _validate_dpp_arguments(difficulties: Sequence[float], vectors: Sequence[Sequence[float]], theta: float) -> None:
    if not 0 <= theta <= 1:
        raise ValueError(f"theta must be from 0 to 1, got {theta}")
    if len(difficulties) != len(vectors):
        raise ValueError(f"expected one vector for each of {len(difficulties)} difficulties, got {len(vectors)}")
    if len(dimensions := {len(vector) for vector in vectors}) > 1:
        raise ValueError(f"vectors must have equal lengths, got {sorted(dimensions)}")
    for difficulty in difficulties:
        if not 0 <= difficulty <= _MAX_DIFFICULTY:
            raise ValueError(f"difficulties must be from 0 to {_MAX_DIFFICULTY}, got {difficulty}")
