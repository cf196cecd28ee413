"""Parsing of call keys, such as `solve/TASK/ARM/REPEAT` and `grade-N/TASK/ARM/REPEAT`."""

_SOLVE_ROLE = "solve"
_GRADE_ROLE_PREFIX = "grade-"


def get_role(key: str | None) -> str:
    """Return the first segment of `key`, or "" for a task that has no call key."""
    return (key or "").partition("/")[0]


def get_arm_or_role(key: str | None) -> str:
    """Return the arm of a trial or a grading, and the role of any other call."""
    role, *segments = (key or "").split("/")
    if len(segments) < 3 or not (role == _SOLVE_ROLE or role.startswith(_GRADE_ROLE_PREFIX)):
        return role
    arm = segments[-2]
    return arm if role == _SOLVE_ROLE else f"{arm}, grading"


def is_grading_of(key: str | None, solve_key: str) -> bool:
    """Return whether `key` identifies a separate verifier of the trial `solve_key`."""
    role, _, trial_path = (key or "").partition("/")
    return role.startswith(_GRADE_ROLE_PREFIX) and solve_key == f"{_SOLVE_ROLE}/{trial_path}"
