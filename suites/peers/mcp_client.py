"""Drives whole runs with the official MCP client, and prints what it saw as JSON.

    mcp_client.py MODE http URL TOKEN
    mcp_client.py MODE stdio COMMAND ARGS...
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


async def main(mode: str, transport: str, target: str, *rest: str) -> None:
    asked: list[str] = []

    async def fill_in(_context: object, params) -> ElicitResult:
        asked.append(params.message)
        return ElicitResult(action="accept", content={"answer": 7})

    if transport == "stdio":
        server = StdioServerParameters(command=target, args=list(rest))
    else:
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {rest[0]}"}, timeout=100, trust_env=False)
        server = streamable_http_client(target, http_client=http)

    async with Client(server, mode=mode, elicitation_callback=fill_in) as client:

        async def call(name: str, **arguments: object) -> dict:
            return (await client.call_tool(name, arguments)).structured_content

        tools = [tool.name for tool in (await client.list_tools()).tools]
        worded = await call("request", request="pay $12")
        questioned = await call("pay")
        if questioned["status"] == "waiting":  # No form can be shown on this link.
            questioned = await call("answer", run=questioned["run"], wait=questioned["waiting"][0]["id"], value="7")
        run = (await call("start", playbook="pay"))["run"]
        waiting = await call("status", run=run, seconds=30)
        canceled = await call("cancel", run=run)

    outputs = [worded["output"], questioned["output"]]
    print(json.dumps({"tools": tools, "asked": asked, "outputs": outputs, "after": [waiting["status"], canceled["status"]]}))


asyncio.run(main(*sys.argv[1:]))
