"""A scripted stand-in for a model, on loopback, that speaks the API of each of the five agent CLIs."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
ERRORS = {
    401: ("authentication_error", "Incorrect API key provided"),
    429: ("rate_limit_error", "This request would exceed your account's rate limit."),
}


@dataclass(frozen=True)
class Call:
    """A tool call. A plain string in a script is a message that ends the turn."""

    tool: str
    arguments: Json


Reply = Call | str


class MockModel(ThreadingHTTPServer):
    """Gives the script's replies in order, or answers every request with `status`."""

    def __init__(self, script: list[Reply], status: int = 200) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.status = script, status
        self.requests: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_reply(self, body: str) -> Reply:
        self.requests.append(body)
        return self.script.pop(0) if self.script else "The script has run out."


class Handler(BaseHTTPRequestHandler):
    server: MockModel

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        request = json.loads(body)
        if self.server.status != 200:
            kind, message = ERRORS[self.server.status]
            error = {"type": kind, "code": self.server.status, "message": message}
            return self.send(self.server.status, "application/json", json.dumps({"type": "error", "error": error}))
        if "/chat/completions" in self.path:
            return self.send(200, "application/json", json.dumps(chat(self.server.next_reply(body))))
        # A request that offers no tools is for a title or the like, and is no step of the turn.
        reply = self.server.next_reply(body) if request.get("tools") else "ok"
        name = f"mock_{len(self.server.requests)}"
        if "/messages" in self.path:
            events = messages(reply, name, request["model"])
        elif "/responses" in self.path:
            events = responses(reply, name)
        else:
            events = gemini(reply)
        named = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        stream = "".join(f"{head}data: {json.dumps(event)}\n\n" for head, event in zip(named, events, strict=True))
        return self.send(200, "text/event-stream", stream)

    def send(self, status: int, content_type: str, text: str) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(text.encode())))
        if status == 429:
            self.send_header("retry-after", "7200")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the table readable."""


def messages(reply: Reply, name: str, model: str) -> list[Json]:
    """Anthropic's Messages API, for Claude Code and OpenCode."""
    block: Json
    if isinstance(reply, Call):
        block, stop = {"type": "tool_use", "id": f"toolu_{name}", "name": reply.tool, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, stop = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": reply}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    message = {
        "id": f"msg_{name}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "usage": usage,
    }
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def responses(reply: Reply, name: str) -> list[Json]:
    """OpenAI's Responses API, for Codex."""
    item: Json
    if isinstance(reply, Call):
        item = {"type": "function_call", "call_id": name, "name": reply.tool, "arguments": json.dumps(reply.arguments)}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ]


def gemini(reply: Reply) -> list[Json]:
    part = (
        {"functionCall": {"name": reply.tool, "args": reply.arguments}} if isinstance(reply, Call) else {"text": reply}
    )
    usage = {
        "promptTokenCount": INPUT_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def chat(reply: Reply) -> Json:
    """OpenAI's chat completions, for Aider, which has no tools."""
    choice = {"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    return {"id": "mock", "object": "chat.completion", "model": "gpt-4o", "choices": [choice], "usage": usage}
