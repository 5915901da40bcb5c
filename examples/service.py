"""An asyncio chat service on the loopback interface, and three clients that talk through it.

Each connection ends exactly once, whether its client leaves, falls silent or is cancelled.
The room's members are a `LockedList`. A broadcast awaits in the middle of its loop, and if a
member left just then, a plain list would skip the next one in silence. Here that raises
`LockError`, so joining and leaving have to wait their turn, and do.
"""

import asyncio
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator

from scopeguard import LockedList, affine, scoped


async def hang_up(writer: StreamWriter) -> None:
    writer.close()
    await writer.wait_closed()


async def send(writer: StreamWriter, message: str) -> None:
    writer.write(f"{message}\n".encode())
    await writer.drain()


async def receive(reader: StreamReader) -> str:
    """The next message, or "" once the other end has hung up."""
    return (await reader.readline()).decode().strip()


class Room:
    def __init__(self) -> None:
        self.members: LockedList[StreamWriter] = LockedList()
        self.turn = asyncio.Lock()

    async def broadcast(self, message: str) -> None:
        async with scoped(self.turn):
            for member in self.members:
                await send(member, message)

    @affine
    async def membership(self, name: str, writer: StreamWriter) -> AsyncIterator[None]:
        async with scoped(self.turn):
            self.members.append(writer)
        try:
            await self.broadcast(f"{name} joined")
            yield
        finally:
            async with scoped(self.turn):
                self.members.remove(writer)
            await self.broadcast(f"{name} left")

    async def serve(self, reader: StreamReader, connection: StreamWriter) -> None:
        async with scoped(connection, hang_up) as writer:
            name = await receive(reader)
            async with scoped(self.membership(name, writer)):
                while message := await receive(reader):
                    await self.broadcast(f"{name}: {message}")


@affine
async def client(name: str, port: int) -> AsyncIterator[tuple[StreamReader, StreamWriter]]:
    reader, connection = await asyncio.open_connection("127.0.0.1", port)
    async with scoped(connection, hang_up) as writer:
        await send(writer, name)
        await receive(reader)  # the news of our own arrival
        yield reader, writer


async def chatter(port: int) -> None:
    async with scoped(client("chatter", port)) as (reader, writer):
        await send(writer, "hello")
        await receive(reader)


async def lurker(port: int) -> None:
    """Waits for a message that never comes. The timeout cancels it, and it still hangs up."""
    async with scoped(client("lurker", port)) as (reader, _), scoped(asyncio.timeout(0.05)):
        await receive(reader)


async def print_until(reader: StreamReader, last: str) -> None:
    while message := await receive(reader):
        print(message)
        if message == last:
            return


async def main() -> None:
    room = Room()
    async with scoped(await asyncio.start_server(room.serve, "127.0.0.1", 0)) as server:
        port = server.sockets[0].getsockname()[1]
        async with scoped(client("recorder", port)) as (news, writer):
            await chatter(port)
            await print_until(news, "chatter left")
            try:
                await lurker(port)
            except TimeoutError:
                await print_until(news, "lurker left")
            writer.write_eof()
            await news.read()  # returns when the server has hung up too
    print("members at the end:", len(room.members))


if __name__ == "__main__":
    asyncio.run(main())
