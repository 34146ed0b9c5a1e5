"""A shop on the official Python SDK of MCP.

Usage: mcp_server.py stdio|http|sse LOG. It writes what it did to LOG, and on HTTP prints its port.
"""

import socket
import sys
from typing import Annotated

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel

transport, log_file = sys.argv[1:]
server = MCPServer("shop", log_level="ERROR")


def log(line: str) -> None:
    with open(log_file, "a", encoding="utf-8") as file:
        print(line, file=file)


class Item(BaseModel):
    name: str
    price: float
    count: int = 1


class Bill(BaseModel):
    total: float
    items: list[Item]


class Size(BaseModel):
    size: int


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def quote(items: list[Item], ctx: Context) -> Bill:
    """Adds up a basket."""
    await ctx.report_progress(1, 2, "halfway")
    return Bill(total=sum(item.price * item.count for item in items), items=items)


@server.tool()
def pay(amount: float, note: str | None = None) -> str:
    """Pays an amount."""
    if amount > 100:
        raise ToolError("Not enough money")
    log(f"paid {amount:g} {note}")
    return "paid"


@server.tool()
def rows(first: int):
    """Has no output schema, so its list goes as one block an item."""
    return [{"id": first}, {"id": first + 1}]


@server.tool()
def charge() -> str:
    """Breaks with an exception that has no words, as an HTTP client's time-out does."""
    raise TimeoutError()


def ask_size() -> Elicit[Size]:
    return Elicit("Which size?", Size)


@server.tool()
def order(answer: Annotated[Size, Resolve(ask_size)]) -> Size:
    """Orders shoes, once it knows the size."""
    log(f"ordered {answer.size}")
    return answer


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def wait() -> str:
    """Never ends by itself."""
    log("waiting")
    try:
        await anyio.sleep_forever()
    finally:
        log("stopped")
    return ""


if transport == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.sse_app() if transport == "sse" else server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
