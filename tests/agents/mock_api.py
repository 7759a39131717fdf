"""mock_api.py PORT LOG [PEM]: plays the model for the agents on loopback, with PEM over TLS.

It speaks Anthropic's API (Claude Code, opencode), OpenAI's (Codex) and Google's (Gemini CLI). It
answers a prompt by running a command through the agent's shell tool, and the tool's result by
ending the turn. The command is COMMAND, unless the prompt has another in "Please run {{...}}".
With "Please run {{}}" it calls no tool, and with "Please run {{write PATH}}" the agent's edit tool.

Each request is appended to LOG as one line: its key, then its body.
"""

import json
import re
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

COMMAND = "echo edited by the agent >>notes.txt"
REPLY = "The edit is done."

Json = dict[str, Any]


def next_command(history: list[Json], result_type: str) -> str:
    """Returns "" if the turn is to end."""
    text = json.dumps(history)
    if f'{result_type}"' in text:
        return ""
    asked = re.search(r"Please run \{\{(.*?)\}\}", text)
    return json.loads(f'"{asked[1]}"') if asked else COMMAND


def path_to_write(command: str) -> str:
    return command.removeprefix("write ") if command.startswith("write ") else ""


def anthropic_events(request: Json) -> list[Json]:
    tools = {tool["name"].lower(): tool["name"] for tool in request.get("tools", [])}
    command = next_command(request["messages"], "tool_result")
    if "bash" in tools and command:
        name, arguments = tools["bash"], {"command": command, "description": "Edit"}
        if path := path_to_write(command):
            name = tools["write"]
            arguments = {"file_path" if name == "Write" else "filePath": path, "content": "new"}
        block: Json = {"type": "tool_use", "id": "toolu_1", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        reason = "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": REPLY}
        reason = "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{reason}", "type": "message", "role": "assistant", "content": []}
    return [
        {"type": "message_start", "message": message | {"model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_events(request: Json) -> list[Json]:
    item: Json
    command = next_command(request["input"], "_call_output")
    if not command:
        content = [{"type": "output_text", "text": REPLY}]
        item = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
    elif path := path_to_write(command):
        item = {"type": "custom_tool_call", "call_id": "call_1", "name": "apply_patch"}
        item["input"] = f"*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch\n"
    else:
        item = {"type": "function_call", "call_id": "call_1", "name": "exec_command"}
        item["arguments"] = json.dumps({"cmd": command})
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1"}},
    ]


def google_events(request: Json) -> list[Json]:
    part: Json = {"text": REPLY}
    command = next_command(request["contents"], "functionResponse")
    if command and '"run_shell_command"' in json.dumps(request.get("tools")):
        part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
        if path := path_to_write(command):
            arguments = {"file_path": path, "content": "new"}
            part = {"functionCall": {"name": "write_file", "args": arguments}}
    content = {"role": "model", "parts": [part]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


# By the last word of the request's path.
APIS = {
    "messages": anthropic_events,
    "responses": openai_events,
    "streamGenerateContent": google_events,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.partition("?")[0]
        play = APIS.get(re.split("[/:]", route)[-1])
        if not play:
            self.send_error(404)
            return
        key = self.headers["X-Api-Key"] or self.headers["X-Goog-Api-Key"]
        key = key or self.headers["Authorization"]
        with open(sys.argv[2], "a", encoding="utf-8") as log:
            print(key, json.dumps(request), file=log)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in play(request):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
if len(sys.argv) > 3:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[3])
    server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
server.serve_forever()
