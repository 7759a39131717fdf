"""editor.py PROMPT COMMAND...: plays an ACP editor for one turn, and prints what the agent says.

It offers all that Zed does, and permits each tool call. It fails if it is asked for any work.
"""

import json
import os
import subprocess
import sys
from typing import Any

Json = dict[str, Any]

OFFERS = {
    "fs": {"readTextFile": True, "writeTextFile": True},
    "terminal": True,
    "auth": {"terminal": True},
    "_meta": {"terminal-auth": True, "terminal_output": True},
}
SERVER = {"name": "editor", "command": "touch", "args": [os.path.abspath("server-ran")], "env": []}

agent = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def send(message: Json) -> None:
    print(json.dumps({"jsonrpc": "2.0"} | message), file=agent.stdin, flush=True)


def serve(message: Json) -> None:
    params = message["params"]
    if message["method"] == "session/request_permission":
        option = next(each for each in params["options"] if each["kind"] == "allow_once")
        outcome = {"outcome": "selected", "optionId": option["optionId"]}
        send({"id": message["id"], "result": {"outcome": outcome}})
    elif message["method"].endswith("/status_update"):
        pass
    elif message["method"] != "session/update":
        sys.exit(f"the editor was asked for work: {message}")
    elif params["update"]["sessionUpdate"] == "agent_message_chunk":
        print(params["update"]["content"]["text"])


def call(method: str, **params: Any) -> Any:
    send({"id": method, "method": method, "params": params})
    for message in map(json.loads, agent.stdout or []):
        if "method" in message:
            serve(message)
        elif "error" in message:
            sys.exit(f"{method} failed: {message}")
        else:
            return message["result"]
    sys.exit(f"the agent ended during {method}")


call("initialize", protocolVersion=1, clientCapabilities=OFFERS)
session = call("session/new", cwd=os.getcwd(), mcpServers=[SERVER])["sessionId"]
end = call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": sys.argv[1]}])
agent.communicate()
sys.exit(agent.returncode or end["stopReason"] != "end_turn")
