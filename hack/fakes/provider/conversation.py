"""A responder's input and output types, which are independent of the request's API."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Conversation:
    prompt: str
    """The user's messages."""
    context: str = ""
    """The text that the CLI added: its system prompt, and guidance files such as AGENTS.md."""
    outputs: tuple[str, ...] = ()
    """The output of each finished command, as formatted by the CLI."""
    has_shell: bool = False
    model: str = ""
    key: str = ""
    statuses: Counter[int] = field(default_factory=Counter)
    """The number of earlier responses to this key, by HTTP status."""
    counters: Counter[str] = field(default_factory=Counter)
    """Counters that a responder keeps between the requests of this key."""


@dataclass(frozen=True, kw_only=True)
class _DeliveryOptions:
    held: bool = False
    """If true, the response is delayed until a test releases the key."""
    metered: bool = True
    """If true, the response includes usage."""


@dataclass(frozen=True)
class RunCommand(_DeliveryOptions):
    command: str


@dataclass(frozen=True)
class TextReply(_DeliveryOptions):
    text: str


@dataclass(frozen=True)
class ErrorReply(_DeliveryOptions):
    status: int
    type: str = "scripted_refusal"


Decision = RunCommand | TextReply | ErrorReply
Responder = Callable[[Conversation], Decision]
