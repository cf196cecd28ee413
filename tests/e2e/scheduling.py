"""Decides which end-to-end tests may run at the same time, and in which order they start.

All pytest-xdist workers share one installation. File locks keep conflicting tests apart in any order; the order only
reduces the time that workers wait for those locks.
"""

from collections import defaultdict
from contextlib import ExitStack, contextmanager

from testbed import locks


def is_exclusive(item):
    return any(item.get_closest_marker(name) for name in ("exclusive", "own_node"))


def is_default_tenant_test(item):
    return is_exclusive(item) or item.get_closest_marker("default_tenant") is not None


def is_eval_test(item):
    return "eval_client" in item.fixturenames


def sort_tests(items):
    """Return the exclusive tests, then the default tenant's tests interleaved with the evaluations, then the rest.

    The default tenant's tests run one at a time. Evaluations do not use the fake DRadar server, so they run alongside.
    """
    groups = defaultdict(list)
    for item in items:
        if is_exclusive(item):
            groups[0, "exclusive"].append(item)
        elif is_default_tenant_test(item) or is_eval_test(item):
            groups[1, "eval" if is_eval_test(item) else "default tenant"].append(item)
        else:
            groups[2, "concurrent"].append(item)
    sort_keys = {
        item: (phase, index / len(group)) for (phase, _), group in groups.items() for index, item in enumerate(group)
    }
    return sorted(items, key=sort_keys.get)


@contextmanager
def hold_locks(item):
    """Wait until no conflicting test is running, and keep such tests from starting."""
    with ExitStack() as stack:
        if is_eval_test(item):
            # An evaluation starts several Pods at once. More than one would slow agents past their timeouts.
            stack.enter_context(_acquire_lock("e2e-evaluation", shared=False))
        stack.enter_context(_acquire_lock("e2e-installation", shared=not is_exclusive(item)))
        if "dradar" in item.fixturenames:
            stack.enter_context(_acquire_lock("e2e-dradar", shared=not is_default_tenant_test(item)))
        yield


def _acquire_lock(name, *, shared):
    # flock grants new shared locks while an exclusive request waits. The queue lock prevents that starvation.
    with locks.acquire_lock(f"{name}-queue"):
        return locks.acquire_lock(name, shared=shared)
