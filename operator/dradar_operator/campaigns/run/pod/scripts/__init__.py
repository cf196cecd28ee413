"""Python programs that the controller sends to a Pod as source text."""

from importlib import resources


def read_script(name: str) -> str:
    """Return the source of `name`.py, for `python3 -c`."""
    return resources.files(__package__).joinpath(f"{name}.py").read_text()
