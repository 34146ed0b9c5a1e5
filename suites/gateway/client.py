"""Calls through the gateway with the official MCP client, and prints what it saw as JSON.

    client.py MODE http URL TOKEN
    client.py MODE stdio COMMAND ARGS...
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


def server_of(transport: str, target: str, *rest: str):
    if transport == "stdio":
        return StdioServerParameters(command=target, args=list(rest))
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {rest[0]}"}, timeout=100, trust_env=False)
    return streamable_http_client(target, http_client=http)


async def fill_in(_context: object, _params: object) -> ElicitResult:
    return ElicitResult(action="accept", content={"name": "Ada"})


async def main(mode: str, *address: str) -> None:
    progress: list[float] = []

    async def note(done: float, _total: object, _message: object) -> None:
        progress.append(done)

    payment = {"to": "DE-ACME", "amount": 5}
    async with Client(server_of(*address), mode=mode, elicitation_callback=fill_in) as client:
        await client.list_tools()
        early = await client.call_tool("office__pay", payment)
        report = await client.call_tool("office__report", {}, progress_callback=note)
        form = await client.call_tool("office__ask", {})
        await client.call_tool("office__vendor", {})
    # The session outlives the connection.
    async with Client(server_of(*address), mode=mode) as client:
        paid = await client.call_tool("office__pay", payment)

    seen = {
        "refused": early.is_error,
        "blocks": [block.type for block in report.content],
        "progress": progress,
        "form": json.loads(form.content[0].text)["content"],
        "paid": paid.structured_content,
    }
    print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
