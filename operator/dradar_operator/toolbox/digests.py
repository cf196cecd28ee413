"""Prints a JSON object with the digest of each image argument, or null where the lookup fails."""

import json
import queue
import threading
import time
from contextlib import suppress

from dradar_operator.protocol.image_references import ImageReference
from dradar_operator.toolbox.entry_point import SecretValues, run_with_secrets
from dradar_operator.toolbox.errors import ToolboxError
from dradar_operator.toolbox.registry_client import RegistryClient
from dradar_operator.toolbox.registry_credentials import parse_pull_secrets

TIMEOUT_SECONDS = 5
MAX_WORKERS = 64


def main(images: list[str], secrets: SecretValues) -> None:
    try:
        references = {image: ImageReference.parse(image) for image in images}
    except ValueError as error:
        raise ToolboxError(str(error)) from None
    client = RegistryClient(parse_pull_secrets(secrets), TIMEOUT_SECONDS)
    digests = {image: reference.digest for image, reference in references.items()}
    pending_images: queue.SimpleQueue[str] = queue.SimpleQueue()
    for image in digests:
        if digests[image] is None:
            pending_images.put(image)

    def resolve_pending_images() -> None:
        with suppress(queue.Empty):
            while image := pending_images.get_nowait():
                digests[image] = client.resolve_digest(references[image])

    # A DNS lookup has no timeout. Daemon threads, unlike an executor's threads, do not block the exit.
    worker_count = min(MAX_WORKERS, pending_images.qsize())
    workers = [threading.Thread(target=resolve_pending_images, daemon=True) for _ in range(worker_count)]
    deadline = time.monotonic() + TIMEOUT_SECONDS
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(max(0, deadline - time.monotonic()))
    print(json.dumps(digests))


if __name__ == "__main__":
    run_with_secrets(main)
