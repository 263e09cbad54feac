"""A stand-in for a VPN: a relay on loopback that delays and narrows what passes through it.

All connections share the bandwidth, and a new one first waits a round trip, as TCP's does. It loses
no packet, and has no slow start.
"""

import asyncio
import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from functions.sandbox.child import LOOPBACK

_SLICE = 8192  # so that connections take turns


@dataclass
class _Direction:
    delay: float
    bytes_per_second: float
    free_at: float = 0
    carried: int = 0

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        loop = asyncio.get_running_loop()
        on_the_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()
        delivering = asyncio.create_task(_deliver(on_the_way, writer))
        with contextlib.suppress(ConnectionError):
            while data := await reader.read(_SLICE):
                self.carried += len(data)
                self.free_at = max(self.free_at, loop.time()) + len(data) / self.bytes_per_second
                on_the_way.put_nowait((self.free_at + self.delay, data))
                # A little early, or a timer that is late would leave the link idle.
                await asyncio.sleep(self.free_at - loop.time() - 0.005)
        on_the_way.put_nowait((loop.time() + self.delay, b""))
        await delivering


async def _deliver(parts: asyncio.Queue[tuple[float, bytes]], writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer):
        while True:
            due, data = await parts.get()
            await asyncio.sleep(due - asyncio.get_running_loop().time())
            if not data or writer.is_closing():
                return
            writer.write(data)


class Link:
    port = 0

    def __init__(self, round_trip: float, megabits: float) -> None:
        self._round_trip = round_trip
        self._up, self._down = (_Direction(round_trip / 2, megabits * 1e6 / 8) for _ in range(2))

    @property
    def bytes_down(self) -> int:
        return self._down.carried

    @contextlib.contextmanager
    def to(self, port: int) -> Iterator["Link"]:
        async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            await asyncio.sleep(self._round_trip)
            far_reader, far_writer = await asyncio.open_connection(LOOPBACK, port)
            both = self._up.carry(reader, far_writer), self._down.carry(far_reader, writer)
            with contextlib.suppress(asyncio.CancelledError):  # at the end, or 3.11 logs it
                await asyncio.gather(*both)

        with asyncio.Runner() as runner:
            server, over = runner.run(asyncio.start_server(relay, LOOPBACK)), asyncio.Event()
            self.port = server.sockets[0].getsockname()[1]
            loop = runner.get_loop()
            thread = threading.Thread(target=loop.run_until_complete, args=[over.wait()])
            thread.start()
            try:
                yield self
            finally:
                loop.call_soon_threadsafe(over.set)
                thread.join()
                server.close()
