"""The controller's end of the sidecar connections. After a restart, every sidecar reconnects."""

import asyncio
import contextlib
import itertools
import logging
from typing import Any
from weakref import WeakValueDictionary

from dradar_operator.controller.runtime.notifier import Notifier
from dradar_operator.controller.task.pod_builder import TOKEN_AUDIENCE
from dradar_operator.kube.client import KubeClient, KubeError
from dradar_operator.protocol import rpc
from dradar_operator.protocol.messages import RpcRequest

logger = logging.getLogger(__name__)

TLS_RECORD_BYTES = 1 << 14
HANDSHAKE_TIMEOUT_SECONDS = 10
# Both limits are per client address. A network plugin may give all Pods of a node the same address.
MAX_CONCURRENT_REVIEWS = 8
MAX_FAILED_REVIEWS_PER_SECOND = 5
POD_UID_CLAIM = "authentication.kubernetes.io/pod-uid"
_TOKEN_REVIEWS_PATH = "/apis/authentication.k8s.io/v1/tokenreviews"


class SidecarError(Exception):
    """The sidecar cannot execute a request, and repeating the request would not help."""


class SidecarConnection:
    """Multiplexes concurrent requests over one authenticated connection."""

    def __init__(self, writer: asyncio.StreamWriter, container_id: str, capabilities: frozenset[str]) -> None:
        self.container_id = container_id
        self.capabilities = capabilities
        self._writer = writer
        writer.transport.set_write_buffer_limits(2 * TLS_RECORD_BYTES)
        self._write_lock = asyncio.Lock()
        self._request_ids = itertools.count()
        # By request ID. A result of None means that the connection was closed.
        self._pending_replies: dict[int, asyncio.Future[tuple[rpc.JsonObject, bytes] | None]] = {}

    async def call(self, request: RpcRequest, payload: bytes = b"") -> tuple[Any, bytes]:
        """Return the reply's result and payload.

        Raise SidecarError if the request is unsupported, too large or fails, and ConnectionError on a disconnect.
        """
        if request["op"] not in self.capabilities:
            raise SidecarError(f"op {request['op']!r} is not among the capabilities in the sidecar's handshake")
        request_id = next(self._request_ids)
        try:
            frame = rpc.encode_frame({"id": request_id, **request}, payload)
        except ValueError as error:
            raise SidecarError(str(error)) from None
        self._pending_replies[request_id] = future = asyncio.get_running_loop().create_future()
        try:
            await self._send_frame(frame)
            del frame  # Frees the payload's copy, since the reply can take hours.
            reply = await future
        finally:
            del self._pending_replies[request_id]
        if reply is None:
            raise ConnectionError("the connection to the sidecar was closed")
        header, reply_payload = reply
        if "error" in header:
            raise SidecarError(header["error"])
        return header["result"], reply_payload

    def dispatch_reply(self, header: rpc.JsonObject, payload: bytes) -> None:
        """Complete the call with the reply's ID. Ignore a reply that no call awaits."""
        future = self._pending_replies.get(header["id"])
        if future and not future.done():
            future.set_result((header, payload))

    def close(self) -> None:
        self._writer.transport.abort()
        for future in self._pending_replies.values():
            if not future.done():
                future.set_result(None)

    async def _send_frame(self, frame: bytes) -> None:
        """Write one TLS record at a time, because OpenSSL never shrinks a connection's buffer."""
        async with self._write_lock:
            sent_bytes = 0
            try:
                while sent_bytes < len(frame) and not self._writer.is_closing():
                    with contextlib.suppress(OSError):
                        await self._writer.drain()
                    self._writer.write(frame[sent_bytes : sent_bytes + TLS_RECORD_BYTES])
                    sent_bytes += TLS_RECORD_BYTES
            finally:
                # No frame can follow a partial one, so the sidecar must reconnect.
                if self._writer.is_closing() or 0 < sent_bytes < len(frame):
                    self.close()


class SidecarRegistry:
    """Accepts sidecar connections, and indexes them by the Pod UID that a TokenReview has confirmed."""

    def __init__(self, kube: KubeClient) -> None:
        self._kube = kube
        self._connections: dict[str, SidecarConnection] = {}
        self._connect_notifiers: WeakValueDictionary[str, Notifier] = WeakValueDictionary()
        # By client address.
        self._review_semaphores: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def get(self, pod_uid: str) -> SidecarConnection | None:
        return self._connections.get(pod_uid)

    async def wait_for_connection(self, pod_uid: str) -> SidecarConnection:
        if pod_uid not in self._connections:
            notifier = self._connect_notifiers.setdefault(pod_uid, Notifier())
            await notifier.wait_until(lambda: pod_uid in self._connections)
        return self._connections[pod_uid]

    def disconnect(self, pod_uid: str) -> None:
        if connection := self._connections.pop(pod_uid, None):
            connection.close()

    def close(self) -> None:
        for pod_uid in list(self._connections):
            self.disconnect(pod_uid)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Authenticate a new connection, replace the Pod's previous one with it, and read replies until it closes."""
        peer = writer.get_extra_info("peername")
        try:
            async with asyncio.timeout(HANDSHAKE_TIMEOUT_SECONDS):
                handshake, _ = await rpc.read_frame(reader, rpc.MAX_HANDSHAKE_BYTES)
                capabilities = rpc.parse_capabilities(handshake)
                pod_uid = await self._authenticate_rate_limited(handshake, peer[0])
        except (OSError, KubeError) as error:
            logger.info("rejected a connection from %s: %r", peer, error)
            writer.transport.abort()
            return
        self.disconnect(pod_uid)
        connection = SidecarConnection(writer, str(handshake.get("container")), capabilities)
        self._connections[pod_uid] = connection
        if notifier := self._connect_notifiers.get(pod_uid):
            notifier.notify_all()
        try:
            # KeyError and TypeError mean that a reply has a missing or unhashable ID.
            with contextlib.suppress(ConnectionError, KeyError, TypeError):
                while True:
                    connection.dispatch_reply(*await rpc.read_frame(reader))
        finally:
            if self._connections.get(pod_uid) is connection:
                self.disconnect(pod_uid)

    async def _authenticate_rate_limited(self, handshake: rpc.JsonObject, address: str) -> str:
        """An agent shares its sidecar's network, and must not be able to flood the API server with TokenReviews."""
        semaphore = self._review_semaphores.setdefault(address, asyncio.Semaphore(MAX_CONCURRENT_REVIEWS))
        await semaphore.acquire()
        try:
            pod_uid = await self._authenticate(handshake)
        except BaseException:
            penalty_seconds = MAX_CONCURRENT_REVIEWS / MAX_FAILED_REVIEWS_PER_SECOND
            asyncio.get_running_loop().call_later(penalty_seconds, semaphore.release)
            raise
        semaphore.release()
        return pod_uid

    async def _authenticate(self, handshake: rpc.JsonObject) -> str:
        """Return the UID of the Pod to which the handshake's token is bound. Raise ConnectionError if there is none."""
        if (version := handshake.get("protocol")) != rpc.PROTOCOL_VERSION:
            raise ConnectionError(f"protocol: expected {rpc.PROTOCOL_VERSION}, got {version!r:.100}")
        if not isinstance(token := handshake.get("token"), str):
            raise ConnectionError(f"token: expected a string, got {type(token).__name__}")
        review = {"spec": {"token": token, "audiences": [TOKEN_AUDIENCE]}}
        status = (await self._kube.request_json("POST", _TOKEN_REVIEWS_PATH, review))["status"]
        pod_uids = status.get("user", {}).get("extra", {}).get(POD_UID_CLAIM)
        if not (status.get("authenticated") and TOKEN_AUDIENCE in status.get("audiences", []) and pod_uids):
            raise ConnectionError(f"token: expected a valid Pod-bound token for the audience {TOKEN_AUDIENCE}")
        return str(pod_uids[0])
