"""Tests of the split into pool, coreset and held-out set."""

from types import SimpleNamespace

import pytest

from dradar_operator.api.v1alpha1.evolution import EvolutionSpec
from dradar_operator.campaigns.evolution.task_selection import select_tasks
from dradar_operator.campaigns.workflow.dataset import Dataset
from dradar_operator.controller.errors import InvalidSpecError
from dradar_operator.formats.swebench.split import split_tasks

NAMES = {f"instance-{number}": f"task-{number}" for number in range(10)}
POOL, HELD_OUT = ([NAMES[task_id] for task_id in group] for group in split_tasks(NAMES, 7, 4, 3))


def build_selection(pool=4, **coreset):
    model = {"name": "model", "baseUrl": "https://provider.example", "secret": "key"}
    sizes = {"split": {"seed": 7, "pool": pool, "heldOut": 3}, "coreset": {"size": 2, **coreset}}
    spec = EvolutionSpec.model_validate({"tasks": {}, "harness": "codex", "model": model, **sizes})
    return select_tasks(spec, Dataset([SimpleNamespace(benchmark_id=key, name=name) for key, name in NAMES.items()]))


def test_selection_splits_by_benchmark_id_and_returns_names():
    assert build_selection().model_dump() == {"pool": POOL, "held_out": HELD_OUT, "coreset": []}


def test_coreset_from_pool_leaves_held_out_set_unchanged():
    selection = build_selection(tasks=[POOL[2], POOL[0], POOL[2].replace("task", "instance")])
    assert (selection.coreset, selection.held_out) == ([POOL[2], POOL[0]], HELD_OUT)


def test_coreset_task_is_not_held_out():
    held_out = build_selection(tasks=HELD_OUT[:2]).held_out
    assert (len(held_out), set(held_out) & set(HELD_OUT[:2])) == (3, set())


@pytest.mark.parametrize(
    ("spec", "message"),
    [({"tasks": ["typo"]}, "names typo"), ({"size": 5}, "at most spec.split.pool"), ({"pool": 8}, "these 10 tasks")],
)
def test_infeasible_selection_is_rejected(spec, message):
    with pytest.raises(InvalidSpecError, match=message):
        build_selection(**spec)
