"""The chat completions protocol."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import httpx
import msgspec
from msgspec import Struct

from domain.chat.model import Message, ModelReply, ModelRequest, ToolCall


class _Function(Struct):
    name: str | None = None
    arguments: str | None = None


class _Call(Struct):
    function: _Function
    index: int | None = None
    id: str | None = None


class _Delta(Struct):
    content: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Chunk(Struct):
    choices: tuple[_Choice, ...] = ()


class _Model(Struct):
    id: str


class Models(Struct):
    data: list[_Model]


def request_body(request: ModelRequest, model: str) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": model,
        "messages": [_message(message) for message in request.messages],
        "max_tokens": request.max_tokens,
        "temperature": 0,
        "stream": True,
    }
    if request.tools:
        body["tools"] = [{"type": "function", "function": msgspec.to_builtins(tool)} for tool in request.tools]
    if request.schema:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    return body


def _message(message: Message) -> dict[str, Any]:
    body: dict[str, Any] = msgspec.to_builtins(message)
    if message.tool_calls:
        body["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.tool_calls
        ]
    return body


def read_reply(response: httpx.Response, model: str) -> ModelReply:
    """A stream that ends without a reason counts as cut off."""
    text: list[str] = []
    calls: dict[int, ToolCall] = {}
    reason = None
    for choice in _choices(response):
        delta = choice.delta or choice.message or _Delta()
        text.append(delta.content or "")
        reason = choice.finish_reason or reason
        for place, part in enumerate(delta.tool_calls or ()):
            index = place if part.index is None else part.index
            call = calls.get(index, ToolCall(part.id or f"call_{index}", part.function.name or "", ""))
            calls[index] = ToolCall(call.id, call.name, call.arguments + (part.function.arguments or ""))
    return ModelReply(model, "".join(text), tuple(calls.values()), cut_off=reason in (None, "length"))


def _choices(response: httpx.Response) -> Iterator[_Choice]:
    if "event-stream" not in response.headers.get("content-type", ""):
        yield from msgspec.json.decode(response.read(), type=_Chunk).choices
        return
    for line in response.iter_lines():
        if line.startswith("data:") and (data := line[5:].strip()) != "[DONE]":
            yield from msgspec.json.decode(data, type=_Chunk).choices
