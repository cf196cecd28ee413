"""The routes that the gateway serves, and the checks of a request's head."""

from typing import Literal, NamedTuple
from urllib.parse import unquote

import h11

from dradar_operator.sidecar.gateway.errors import RequestRejectedError
from dradar_operator.sidecar.gateway.request_body import check_body_size
from dradar_operator.sidecar.http1.connection import get_header, is_compressed

type ProviderApi = Literal["responses", "chat", "embeddings", "messages"]


class GatewayRoute(NamedTuple):
    api: ProviderApi
    is_metered: bool = True


ROUTES = {
    "/v1/responses": GatewayRoute("responses"),
    "/v1/responses/compact": GatewayRoute("responses"),
    "/v1/chat/completions": GatewayRoute("chat"),
    "/v1/embeddings": GatewayRoute("embeddings"),
    "/v1/messages": GatewayRoute("messages"),
    "/v1/messages/count_tokens": GatewayRoute("messages", is_metered=False),
}


def resolve_route(head: h11.Request, path: str) -> GatewayRoute:
    """Return the route for `path`. Raise RequestRejectedError if the head alone rules the request out."""
    if get_header(head, b"upgrade").lower() == b"websocket":
        raise RequestRejectedError(426, "invalid_request_error", "The gateway has no WebSockets: use HTTP.")
    if head.method != b"POST" or path not in ROUTES:
        raise RequestRejectedError(404, "not_found_error", f"The gateway serves only POST to {', '.join(ROUTES)}.")
    if "model" in unquote(head.target.decode()).lower():
        raise RequestRejectedError(400, "model_not_allowed", "The model is named in the body, not in the query.")
    if is_compressed(head):
        raise RequestRejectedError(415, "invalid_request_error", "The gateway takes no compressed requests.")
    check_body_size(int(get_header(head, b"content-length") or 0))
    return ROUTES[path]
