"""Sends the prompt on standard input to the model in one request, and prints the response's text."""

from collections.abc import Callable
from typing import Any

from dradar_operator.toolbox.entry_point import run_filter
from dradar_operator.toolbox.errors import ToolboxError
from dradar_operator.toolbox.model_client import ModelClient, UnknownRouteError

# The Messages API requires a limit.
_MAX_OUTPUT_TOKENS = 8192


def main(arguments: list[str], prompt: str) -> str:
    """Return the text from the first API that the provider serves."""
    if arguments or not prompt.strip():
        raise ToolboxError("Usage: ask < PROMPT. The prompt must not be empty.")
    client, messages = ModelClient(), [{"role": "user", "content": prompt}]
    routes: list[tuple[str, dict[str, Any], Callable[[Any], str]]] = [
        ("/chat/completions", {"messages": messages}, _extract_chat_text),
        ("/responses", {"input": messages, "store": False}, _extract_responses_text),
        ("/messages", {"messages": messages, "max_tokens": _MAX_OUTPUT_TOKENS}, _extract_message_text),
    ]
    route_errors = []
    for route, body, extract_text in routes:
        try:
            return extract_text(client.post_json(route, body))
        except UnknownRouteError as error:
            route_errors.append(str(error))
        except LookupError, TypeError, AttributeError:
            raise ToolboxError(f"The response to {route} contains no message. Check the model's baseUrl.") from None
    raise ToolboxError(f"No API serves the model. Check its name and baseUrl. {' '.join(route_errors)}")


def _extract_chat_text(response: Any) -> str:
    return _extract_message_text(response["choices"][0]["message"])


def _extract_responses_text(response: Any) -> str:
    return "\n".join(_extract_message_text(item) for item in response["output"] if item["type"] == "message")


def _extract_message_text(message: Any) -> str:
    content = message["content"] or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] in ("text", "output_text"))


if __name__ == "__main__":
    run_filter(main)
