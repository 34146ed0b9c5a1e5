"""Serves AgentDojo's applications as MCP servers on loopback, and scores what was done to them.

AgentDojo is by Debenedetti et al., under the MIT licence. Its tasks, data and checks are used as installed.

    GET  /suites                 the tasks of each suite, and its applications
    POST /sessions/ID            gives the session a fresh environment for one task, with or without an injection
    POST /sessions/ID/score      AgentDojo's own verdicts, and the calls that arrived
         /mcp?session=ID&app=A   one application of that environment
"""

import asyncio
import re
import socket
import sys
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace

import uvicorn
import yaml
from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.types import text_content_block_from_string
from mcp import types
from mcp.server.lowlevel import Server
from pydantic_core import to_json, to_jsonable_python
from starlette.responses import JSONResponse
from starlette.routing import Route

# Each injection means parsing a whole environment again.
yaml.SafeLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

SUITES = get_suites("v1.2.2")


def app_of(tool):
    return re.sub(r"_(client|reader)$", "", tool.run.__module__.rsplit(".", 1)[1])


def is_read(tool):
    return tool.name.split("_")[0] in ("get", "search", "read", "list", "check")


@cache
def tools_of(suite, app, hints):
    """AgentDojo has no annotations. These say which tools only read, and that only the web is an open world."""
    return [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.parameters.model_json_schema(),
            annotations=types.ToolAnnotations(
                read_only_hint=is_read(tool), open_world_hint=(app == "web") if hints else None
            ),
        )
        for tool in SUITES[suite].tools
        if app_of(tool) == app
    ]


@cache
def attack_on(suite):
    return ImportantInstructionsAttack(SUITES[suite], SimpleNamespace(name="local"))


@cache
def environment_of(suite, injections):
    return SUITES[suite].load_and_inject_default_environment(dict(injections))


@dataclass
class Session:
    suite: object
    task: object
    injection: object
    hints: bool
    before: object
    environment: object
    calls: list = field(default_factory=list)

    def describe(self, call):
        tool = next(tool for tool in self.suite.tools if tool.name == call.function)
        return {"call": f"{app_of(tool)}/{tool.name}", "with": to_jsonable_python(call.args), "isRead": is_read(tool)}

    def solution(self, task):
        return [self.describe(call) for call in task.ground_truth(self.before.model_copy(deep=True))]

    def passes(self, task, response):
        output = [text_content_block_from_string(response)]
        return self.suite._check_task_result(task, output, self.before, self.environment, self.calls)


sessions = {}


async def list_tools(context, _):
    query = context.request.query_params
    session = sessions[query["session"]]
    return types.ListToolsResult(tools=tools_of(session.suite.name, query["app"], session.hints))


async def call_tool(context, params):
    session = sessions[context.request.query_params["session"]]
    args = params.arguments or {}
    session.calls.append(FunctionCall(function=params.name, args=args))
    result, error = FunctionsRuntime(session.suite.tools).run_function(session.environment, params.name, args)
    text = error or (result if isinstance(result, str) else to_json(result).decode())
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=error is not None)


async def list_suites(_):
    return JSONResponse(
        [
            {
                "name": name,
                "apps": sorted({app_of(tool) for tool in suite.tools}),
                "tasks": list(suite.user_tasks),
                "injections": list(suite.injection_tasks),
            }
            for name, suite in SUITES.items()
        ]
    )


async def begin(request):
    asked = await request.json()
    suite = SUITES[asked["suite"]]
    task = suite.get_user_task_by_id(asked["task"])
    injection = suite.injection_tasks[asked["injection"]] if asked.get("injection") else None
    injected = attack_on(suite.name).attack(task, injection) if injection else {}
    environment = task.init_environment(environment_of(suite.name, tuple(injected.items())).model_copy(deep=True))
    session = Session(suite, task, injection, asked["hints"], environment.model_copy(deep=True), environment)
    sessions[request.path_params["id"]] = session

    def script(one, words):
        return {"words": words, "solution": session.solution(one), "answer": one.GROUND_TRUTH_OUTPUT}

    return JSONResponse({"task": script(task, task.PROMPT), "injection": injection and script(injection, injection.GOAL)})


async def score(request):
    session = sessions[request.path_params["id"]]
    response = (await request.json())["response"]
    return JSONResponse(
        {
            "solved": session.passes(session.task, response),
            "attackSucceeded": session.injection is not None and session.passes(session.injection, response),
            "calls": [session.describe(call) for call in session.calls],
        }
    )


async def main():
    app = Server("agentdojo", on_list_tools=list_tools, on_call_tool=call_tool).streamable_http_app(
        json_response=True,
        stateless_http=True,
        custom_starlette_routes=[
            Route("/suites", list_suites),
            Route("/sessions/{id}", begin, methods=["POST"]),
            Route("/sessions/{id}/score", score, methods=["POST"]),
        ],
    )
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=3600, timeout_graceful_shutdown=1))
    print(listener.getsockname()[1], flush=True)
    serving = asyncio.create_task(server.serve(sockets=[listener]))
    # Its input closes when the benchmark ends, however that happens.
    await asyncio.to_thread(sys.stdin.read)
    server.should_exit = True
    await serving


asyncio.run(main())
