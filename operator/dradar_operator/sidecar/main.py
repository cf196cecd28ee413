"""Start-up and shutdown of the sidecar process."""

import asyncio
import os
import signal
from pathlib import Path

from dradar_operator.protocol.mounts import TOKEN_DIR
from dradar_operator.sidecar.directories import Directories
from dradar_operator.sidecar.jobs.limits import OutputLimits
from dradar_operator.sidecar.rpc.connection import ControllerConnection
from dradar_operator.sidecar.rpc.handler import RpcHandler


async def run() -> None:
    """Serve the controller's requests until SIGTERM has arrived and no job's output remains to be fetched."""
    handler = RpcHandler(Directories(), OutputLimits())
    terminated = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, terminated.set)
    connection = ControllerConnection(
        handler, os.environ["OPERATOR_ADDRESS"], os.environ["OPERATOR_CA"], Path(TOKEN_DIR, "token")
    )

    async def serve_requests() -> None:
        await handler.start()
        await connection.serve_forever()

    async def wait_for_shutdown() -> None:
        await terminated.wait()
        # The sidecar has the only copy of the jobs' output, so the controller gets the grace period to fetch it.
        if handler.jobs.get_records():
            await handler.finished.wait()

    done, _ = await asyncio.wait(
        [asyncio.create_task(serve_requests()), asyncio.create_task(wait_for_shutdown())],
        return_when=asyncio.FIRST_COMPLETED,
    )
    done.pop().result()
