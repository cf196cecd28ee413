"""The base class of the toolbox's errors."""


class ToolboxError(Exception):
    """Terminates the program. The message states the cause and a fix, and contains no credential."""
