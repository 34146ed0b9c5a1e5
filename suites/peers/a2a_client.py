"""Drives whole runs with the official A2A client, and prints what it saw as JSON.

    a2a_client.py URL TOKEN VERSION BINDING
"""

import asyncio
import json
import sys
import uuid

import httpx
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.types import CancelTaskRequest, GetTaskRequest, SendMessageRequest, TaskState
from a2a.utils.signing import create_signature_verifier
from google.protobuf.json_format import MessageToDict, ParseDict
from jwt import PyJWK


async def main(url: str, token: str, version: str, binding: str) -> None:
    http = httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=100, trust_env=False)
    key = PyJWK((await http.get(f"{url}/.well-known/jwks.json")).json()["keys"][0])
    verifier = create_signature_verifier(lambda _kid, _jku: key, ["ES256"])
    card = await A2ACardResolver(http, url).get_agent_card(signature_verifier=verifier)
    wanted = [way for way in card.supported_interfaces if (way.protocol_version, way.protocol_binding) == (version, binding)]
    del card.supported_interfaces[:]
    card.supported_interfaces.extend(wanted)
    client = await create_client(card, ClientConfig(httpx_client=http, supported_protocol_bindings=[binding]))

    async def send(part: dict, **more: object):
        message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [part], **more}
        events = [event async for event in client.send_message(ParseDict({"message": message}, SendMessageRequest()))]
        return await client.get_task(GetTaskRequest(id=events[0].task.id))

    worded = await send({"text": "pay $12"}, messageId="once")
    repeated = await send({"text": "pay $12"}, messageId="once")
    asked = await send({"data": {}}, metadata={"skill": "pay"})
    answered = await send({"text": "7"}, taskId=asked.id)
    canceled = await client.cancel_task(CancelTaskRequest(id=(await send({"data": {}}, metadata={"skill": "pay"})).id))

    seen = {
        "skills": [skill.id for skill in card.skills],
        "states": [TaskState.Name(task.status.state) for task in (worded, asked, answered, canceled)],
        "outputs": [MessageToDict(task.artifacts[0].parts[0].data) for task in (worded, answered)],
        "repeated": repeated.id == worded.id,
    }
    print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
