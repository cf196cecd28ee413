"""Entry point of the sidecar container."""

import gc

if __name__ == "__main__":
    # Imported modules never become garbage. Hiding them from the collector shortens every task's start and exit.
    gc.disable()
    import asyncio

    from dradar_operator.sidecar.main import run

    gc.freeze()
    gc.enable()
    asyncio.run(run())
