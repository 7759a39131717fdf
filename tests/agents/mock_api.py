"""mock_api.py PORT LOG: plays the model for Claude Code and Codex on loopback.

It answers a prompt by running COMMAND through the agent's shell tool, and the tool's result by
ending the turn. Each request is appended to LOG as one line: its key, then its body.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

COMMAND = "echo edited by the agent >>notes.txt"
REPLY = "The edit is done."

Json = dict[str, Any]


def anthropic_events(request: Json) -> list[Json]:
    has_shell = any(tool.get("name") == "Bash" for tool in request.get("tools", []))
    if has_shell and '"tool_result"' not in json.dumps(request["messages"]):
        block: Json = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": COMMAND})}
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
    if any(entry.get("type") == "function_call_output" for entry in request["input"]):
        content = [{"type": "output_text", "text": REPLY}]
        item = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
    else:
        item = {"type": "function_call", "call_id": "call_1", "name": "exec_command"}
        item["arguments"] = json.dumps({"cmd": COMMAND})
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1"}},
    ]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.partition("?")[0]
        play = {"/v1/messages": anthropic_events, "/v1/responses": openai_events}.get(route)
        if not play:
            self.send_error(404)
            return
        key = self.headers["X-Api-Key"] or self.headers["Authorization"]
        with open(sys.argv[2], "a", encoding="utf-8") as log:
            print(key, json.dumps(request), file=log)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in play(request):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
