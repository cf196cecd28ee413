"""Splits a dataset into an evolution's pool and held-out set."""

from dradar_operator.api.records.campaign_plan import TaskSplit
from dradar_operator.api.v1alpha1.evolution import EvolutionSpec
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.workflow.dataset import Dataset
from dradar_operator.controller.errors import InvalidSpecError
from dradar_operator.formats.swebench.files import InvalidInputError
from dradar_operator.formats.swebench.split import split_tasks
from dradar_operator.report.names import summarize_names


def select_tasks(spec: EvolutionSpec, dataset: Dataset) -> TaskSplit:
    """Split by benchmark ID, and return task names. Raise InvalidSpecError if the spec does not fit the dataset."""
    names_by_id = {task.benchmark_id: task.name for task in dataset.tasks}
    ids_by_alias = {alias: task.benchmark_id for task in dataset.tasks for alias in (task.benchmark_id, task.name)}
    inputs, options = dataset.rho_inputs, spec.split
    requested_aliases = spec.coreset.tasks or (inputs.coreset if inputs else None) or []
    if unknown_aliases := [alias for alias in requested_aliases if alias not in ids_by_alias]:
        message = f"The coreset names {summarize_names(unknown_aliases)}, which spec.tasks does not contain."
        raise InvalidSpecError(Reason.TASKS_UNUSABLE, message)
    coreset_ids = list(dict.fromkeys(ids_by_alias[alias] for alias in requested_aliases))
    if not coreset_ids and spec.coreset.size > options.pool:
        message = f"spec.coreset.size must be at most spec.split.pool ({options.pool}), got {spec.coreset.size}."
        raise InvalidSpecError(Reason.TASKS_UNUSABLE, message)
    try:
        if inputs and (inputs.split or inputs.coreset):
            inputs.validate_split(*split_tasks(names_by_id, options.seed, options.pool, options.held_out))
        # With the pool reduced by the coreset's size, a coreset from RHO's pool leaves RHO's held-out set unchanged.
        pool_size = max(0, options.pool - len(coreset_ids))
        pool_ids, held_out_ids = split_tasks(
            names_by_id.keys() - set(coreset_ids), options.seed, pool_size, options.held_out
        )
    except InvalidInputError as error:
        raise InvalidSpecError(Reason.TASKS_UNUSABLE, f"spec.split does not fit the tasks. {error}") from None
    # If the coreset is the whole pool, probes and ratings would not affect the selection.
    if not coreset_ids and spec.coreset.size == len(pool_ids):
        coreset_ids = pool_ids
    return TaskSplit(
        pool=[names_by_id[task_id] for task_id in coreset_ids or pool_ids],
        held_out=[names_by_id[task_id] for task_id in held_out_ids],
        coreset=[names_by_id[task_id] for task_id in coreset_ids],
    )
