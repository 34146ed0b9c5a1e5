"""A tailor on the official Python SDK of A2A, in versions 1.0 and 0.3 and all three bindings.

Usage: a2a_agent.py LOG. It writes what it did to LOG, and prints its port and the JWK that verifies its card.
"""

import asyncio
import json
import socket
import sys

import grpc
import uvicorn
from a2a.compat.v0_3 import a2a_v0_3_pb2_grpc
from a2a.compat.v0_3.grpc_handler import CompatGrpcHandler
from a2a.helpers import get_data_parts, new_data_part, new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Message, Part, a2a_pb2_grpc
from a2a.utils.signing import create_agent_card_signer
from cryptography.hazmat.primitives.asymmetric import ec
from jwt import PyJWK
from jwt.algorithms import ECAlgorithm
from starlette.applications import Starlette

SKILLS = {
    "measure": "Adds up lengths.",
    "describe": "Describes a coat, a few words at a time.",
    "sew": "Sews a coat, once it knows the colour.",
    "copy": "Says how many bytes a file has, and sends it back.",
    "draw": "Gives a file.",
    "mend": "Fails.",
    "wait": "Never ends by itself.",
}


def log(line: str) -> None:
    with open(sys.argv[1], "a", encoding="utf-8") as file:
        print(line, file=file)


class Tailor(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        skill, text = context.message.metadata["skill"], context.get_user_input()

        def say(words: str) -> Message:
            return task.new_agent_message([new_text_part(words)])

        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        await task.start_work(say("On it"))
        if skill == "measure":
            total = sum(get_data_parts(context.message.parts)[0]["lengths"])
            await task.add_artifact([new_data_part({"total": total})])
        elif skill == "describe":
            for index, chunk in enumerate(["A coat ", "of ", text]):
                await task.add_artifact([new_text_part(chunk)], artifact_id="words", append=index > 0)
        elif skill == "sew":
            if not context.current_task:
                return await task.requires_input(say("Which colour?"))
            log(f"sewed {text}")
            await task.add_artifact([new_text_part(f"a {text} coat")])
        elif skill == "copy":
            pattern = context.message.parts[0]
            await task.add_artifact([new_data_part({"bytes": len(pattern.raw)}), pattern])
        elif skill == "draw":
            await task.add_artifact([Part(raw=bytes([0, 1, 254, 255]))])
        elif skill == "mend":
            return await task.failed(say("Out of thread"))
        else:
            log("waiting")
            await asyncio.Event().wait()
        await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        log("stopped")
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


async def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    rpc = grpc.aio.server()
    urls = {
        "JSONRPC": f"http://127.0.0.1:{port}/rpc",
        "HTTP+JSON": f"http://127.0.0.1:{port}/rest",
        "GRPC": f"127.0.0.1:{rpc.add_insecure_port('127.0.0.1:0')}",
    }
    card = AgentCard(
        name="Tailor",
        description="Makes coats.",
        version="1",
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text/plain", "application/json"],
        default_output_modes=["text/plain", "application/json"],
        skills=[AgentSkill(id=name, name=name, description=words, tags=["coats"]) for name, words in SKILLS.items()],
        supported_interfaces=[
            AgentInterface(url=url, protocol_binding=binding, protocol_version=version)
            for version in ["1.0", "0.3"]
            for binding, url in urls.items()
        ],
    )
    key = ec.generate_private_key(ec.SECP256R1())
    header = {"alg": "ES256", "kid": "tailor", "typ": "JOSE"}
    card = create_agent_card_signer(PyJWK(ECAlgorithm.to_jwk(key, as_dict=True)), header)(card)

    handler = DefaultRequestHandler(Tailor(), InMemoryTaskStore(), card)
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), rpc)
    a2a_v0_3_pb2_grpc.add_A2AServiceServicer_to_server(CompatGrpcHandler(handler), rpc)
    await rpc.start()
    routes = [
        *create_agent_card_routes(card),
        *create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=True),
        *create_rest_routes(handler, enable_v0_3_compat=True, path_prefix="/rest"),
    ]
    print(json.dumps({"port": port, "jwk": ECAlgorithm.to_jwk(key.public_key(), as_dict=True)}), flush=True)
    await uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="error")).serve([listener])


asyncio.run(main())
