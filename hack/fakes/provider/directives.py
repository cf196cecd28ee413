"""The default responder. It follows the [[directives]] of a prompt in order, and is stateless."""

import re
from collections import Counter
from dataclasses import replace

from fakes.provider.conversation import Conversation, Decision, ErrorReply, RunCommand, TextReply

# Of consecutive closing brackets, the last two end the directive, so that a command can end in ].
_DIRECTIVE = re.compile(r"\[\[(run|status|flaky|loop|hold|unmetered)(?:\s+(.*?))?\]\](?!\])", re.DOTALL)


def follow_directives(conversation: Conversation) -> Decision:
    """Return the decision for the first unfinished directive. Raise ValueError for invalid arguments."""
    finished_count = len(conversation.outputs)
    failure_counts: Counter[int] = Counter()
    held, metered = False, True
    decision: Decision = TextReply("Done.")
    for verb, argument in _parse_directives(conversation):
        match verb, argument.split():
            case "run", [_, *_] if finished_count:
                finished_count -= 1
                held = False
            case "run", [_, *_]:
                decision = RunCommand(argument)
                break
            case "loop", []:
                decision, held = RunCommand("true"), held and not finished_count
                break
            case "status", [status, *error_type] if len(error_type) < 2:
                decision = ErrorReply(_parse_error_status(status), *error_type)
                break
            case "flaky", [status, times] if times.isdecimal():
                code = _parse_error_status(status)
                failure_counts[code] += int(times)
                if not finished_count and conversation.statuses[code] < failure_counts[code]:
                    decision = ErrorReply(code)
                    break
            case "hold", []:
                held = True
            case "unmetered", []:
                metered = False
            case _:
                raise ValueError(f"the directive [[{verb} {argument}]] has invalid arguments")
    return replace(decision, held=held, metered=metered)


def has_directives(prompt: str) -> bool:
    return _DIRECTIVE.search(prompt) is not None


def _parse_directives(conversation: Conversation) -> list[tuple[str, str]]:
    matches = _DIRECTIVE.findall(conversation.prompt)
    return [(verb, argument) for verb, argument in matches if conversation.has_shell or verb not in {"run", "loop"}]


def _parse_error_status(text: str) -> int:
    if not re.fullmatch(r"[45][0-9][0-9]", text):
        raise ValueError(f"a directive's status must be from 400 to 599, got {text}")
    return int(text)
