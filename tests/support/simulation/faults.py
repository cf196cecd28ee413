"""Fault injection. Each side effect of an operator process passes through that process's `FaultInterceptor`.

A side effect has a target (a key of `TARGET_ERRORS`) and a label, such as `PUT /apis/...` or `run agent in run-1`.
"""

import asyncio
import contextlib
import random
import re
from collections import Counter
from dataclasses import dataclass

import httpx

from dradar_operator.evidence.store import StoreError
from dradar_operator.kube.client import KubeClient, KubeError

TARGET_ERRORS = {
    "kube": lambda: KubeError(0, "injected fault: no response from the Kubernetes API"),
    "store": lambda: StoreError("injected fault: no response from the evidence store"),
    "sidecar": lambda: ConnectionError("injected fault: connection reset"),
    "dradar": lambda: httpx.ReadError("injected fault: connection reset"),
}
FAULT_MODES = {
    "crash-before": {"is_crash": True, "is_after_effect": False},
    "crash-after": {"is_crash": True, "is_after_effect": True},
    "error-before": {"is_crash": False, "is_after_effect": False},
    "error-after": {"is_crash": False, "is_after_effect": True},
}


@dataclass
class InjectedFault:
    """Triggers once, at the side effect on `target` that follows `skip_count` others with `label_part` in the label."""

    target: str
    label_part: str = ""
    skip_count: int = 0
    is_after_effect: bool = False
    """Whether the side effect takes place, although the operator receives no response."""
    is_crash: bool = True
    """Whether the operator crashes. Otherwise it receives the target's error."""
    triggered_label: str | None = None

    def should_trigger(self, target, label, is_after_effect):
        is_match = (target, is_after_effect) == (self.target, self.is_after_effect) and self.label_part in label
        if self.triggered_label or not is_match:
            return False
        self.skip_count -= 1
        if self.skip_count < 0:
            self.triggered_label = label
        return self.skip_count < 0


class RandomFaults:
    """Triggers at each side effect with `probability`, but never when the operator retries a side effect."""

    def __init__(self, *, is_crash, is_after_effect, probability=1, seed=0):
        self.is_crash = is_crash
        self.triggered_labels = []
        self._is_after_effect = is_after_effect
        self._probability = probability
        self._rng = random.Random(seed)
        self._seen_effects = set()
        self._write_counts = Counter()

    def should_trigger(self, _target, label, is_after_effect):
        label = re.sub(r"-[0-9a-f]{8}\b", "", label)
        effect = (label, self._write_counts[label])
        # After a PUT or POST has taken place, the next one with the same label is a new side effect and not a retry.
        self._write_counts[label] += is_after_effect and label.startswith(("PUT /", "POST /"))
        if is_after_effect != self._is_after_effect or effect in self._seen_effects:
            return False
        self._seen_effects.add(effect)
        if is_triggered := self._rng.random() < self._probability:
            self.triggered_labels.append(label)
        return is_triggered


class FaultInterceptor:
    """Applies `faults` to the side effects of one operator process."""

    def __init__(self, faults=()):
        self._faults = faults
        self.crashed = asyncio.Event()

    @contextlib.contextmanager
    def intercept_effect(self, target, label):
        self._trigger_faults(target, label, is_after_effect=False)
        yield
        self._trigger_faults(target, label, is_after_effect=True)

    def build_http_hooks(self):
        """Return httpx event hooks that intercept the requests to DRadar."""

        async def intercept_request(request):
            self._trigger_faults("dradar", f"{request.method} {request.url.path}", is_after_effect=False)

        async def intercept_response(response):
            request = response.request
            self._trigger_faults("dradar", f"{request.method} {request.url.path}", is_after_effect=True)

        return {"request": [intercept_request], "response": [intercept_response]}

    def _trigger_faults(self, target, label, *, is_after_effect):
        for fault in self._faults:
            if not self.crashed.is_set() and fault.should_trigger(target, label, is_after_effect):
                if not fault.is_crash:
                    raise TARGET_ERRORS[target]()
                self.crashed.set()
        if self.crashed.is_set():
            # A crashed process runs no cleanup code, so its remaining coroutines must have no side effects.
            raise asyncio.CancelledError


class InterceptedKubeClient(KubeClient):
    """Sends requests to a `FakeApiServer`, and intercepts those that change its state."""

    def __init__(self, api, interceptor):
        self._api = api
        self._interceptor = interceptor

    async def request_json(self, method, path, body=None, **query):
        is_exempt = method == "GET" or path.endswith(("/events", "/tokenreviews"))
        await asyncio.sleep(0)
        with contextlib.nullcontext() if is_exempt else self._interceptor.intercept_effect("kube", f"{method} {path}"):
            response = self._api.handle_request(method, path, body)
        await asyncio.sleep(0)
        return response


class InterceptedStore:
    """Wraps an `EvidenceStore`, and intercepts its `write*` methods."""

    def __init__(self, store, interceptor):
        self._store = store
        self._interceptor = interceptor

    def __truediv__(self, path):
        return InterceptedStore(self._store / path, self._interceptor)

    def __getattr__(self, name):
        attribute = getattr(self._store, name)

        async def intercept_write(*args, **kwargs):
            with self._interceptor.intercept_effect("store", f"{name} {args[0] if args else ''} in {self._store.path}"):
                return await attribute(*args, **kwargs)

        return intercept_write if name.startswith("write") else attribute
