"""RHO's seeded split of tasks into a training pool and a held-out set."""

import hashlib
import json
from collections.abc import Iterable

from dradar_operator.formats.swebench.files import InvalidInputError

DEFAULT_GROUP_SIZE = 100


def sort_by_seeded_hash(task_ids: Iterable[str], seed: int) -> list[str]:
    """Return the IDs in RHO's pseudorandom order, which depends on the exact JSON text that is hashed."""

    def hash_task_id(task_id: str) -> str:
        return hashlib.sha256(json.dumps({"instance_id": task_id, "seed": seed}).encode()).hexdigest()

    return sorted(task_ids, key=hash_task_id)


def split_tasks(
    task_ids: Iterable[str], seed: int = 0, pool_size: int = DEFAULT_GROUP_SIZE, held_out_size: int = DEFAULT_GROUP_SIZE
) -> tuple[list[str], list[str]]:
    """Return the pool and the held-out set. Raise InvalidInputError if there are too few tasks.

    To reproduce RHO's split, pass the `instance_id` of every row.
    """
    ordered_ids, required_count = sort_by_seeded_hash(set(task_ids), seed), pool_size + held_out_size
    if len(ordered_ids) < required_count:
        raise InvalidInputError(
            f"A pool of {pool_size} and {held_out_size} held out need more than these {len(ordered_ids)} tasks; "
            "reduce the sizes."
        )
    return ordered_ids[:pool_size], ordered_ids[pool_size:required_count]
