"""Scripted models, behind the HTTP APIs that the frameworks' own model clients call."""

import json
import struct
import zlib

from tests.standins.server import Server, http


class Model(Server):
    """Makes each of the given tool calls in a turn of its own, and then says `LAST_WORDS`.

    A call is its arguments, or a function that makes them from the model. One with a `url` reads.
    """

    LAST_WORDS = "It is a small function without a name."

    def __init__(self, *calls):
        super().__init__()
        self._calls = calls

    def answer(self, seen):
        turn = len(self.seen) - 1
        if turn == len(self._calls):
            return self.say(self.LAST_WORDS)
        call = self._calls[turn]
        arguments = call(self) if callable(call) else call
        name = "web_read" if "url" in arguments else "web_search"
        return self.call(f"call_{turn}", name, arguments)

    def request(self, turn):
        return json.loads(self.seen[turn].body)


class Anthropic(Model):
    """Anthropic's Messages."""

    def environment(self):
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": "test"}

    def offered(self):
        tools = self.request(0)["tools"]
        return {tool["name"]: tool | {"schema": tool["input_schema"]} for tool in tools}

    def result(self, turn):
        (block,) = self.request(turn + 1)["messages"][-1]["content"]
        content = block["content"]
        return content if isinstance(content, str) else content[0]["text"]

    def call(self, call_id, name, arguments):
        block = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        return self._message(block, "tool_use")

    def say(self, text):
        return self._message({"type": "text", "text": text}, "end_turn")

    def _message(self, block, stop_reason):
        message = {
            "id": f"message_{len(self.seen)}",
            "type": "message",
            "role": "assistant",
            "model": self.request(0)["model"],
            "content": [block],
            "stop_reason": stop_reason,
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        return _streamed(message) if self.request(0).get("stream") else http(200, message)


def _streamed(message):
    """One of Anthropic's messages as server-sent events."""
    (block,) = message["content"]
    if block["type"] == "text":
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        arguments = json.dumps(block["input"])
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": arguments}
    ending = {"stop_reason": message["stop_reason"]}
    events = {
        "message_start": {"message": message | {"content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": block | empty},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": ending, "usage": message["usage"]},
        "message_stop": {},
    }
    body = "".join(
        f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n"
        for name, data in events.items()
    )
    return http(200, body.encode(), {"Content-Type": "text/event-stream"})


class OpenAI(Model):
    """OpenAI's Responses."""

    def environment(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "test"}

    def offered(self):
        tools = self.request(0)["tools"]
        return {tool["name"]: tool | {"schema": tool["parameters"]} for tool in tools}

    def result(self, turn):
        return self.request(turn + 1)["input"][-1]["output"]

    def call(self, call_id, name, arguments):
        # In strict mode a model must send every field, so it sends null for those it leaves out.
        arguments = json.dumps(
            dict.fromkeys(self.offered()[name]["schema"]["required"]) | arguments
        )
        return self._response(type="function_call", call_id=call_id, name=name, arguments=arguments)

    def say(self, text):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return self._response(type="message", role="assistant", content=content)

    def _response(self, **item):
        turn = len(self.seen)
        output = [{"id": f"item_{turn}", "status": "completed", **item}]
        return http(200, {"id": f"response_{turn}", "status": "completed", "output": output})


class OpenAIChat(Model):
    """OpenAI's Chat Completions, as smolagents uses it: it ends on a tool, and quotes results."""

    environment = OpenAI.environment

    def offered(self):
        tools = [tool["function"] for tool in self.request(0)["tools"]]
        return {tool["name"]: tool | {"schema": tool["parameters"]} for tool in tools}

    def result(self, turn):
        text = self.request(turn + 1)["messages"][-1]["content"][0]["text"]
        return text.removeprefix("Observation:\n")

    def call(self, call_id, name, arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        calls = [{"id": call_id, "type": "function", "function": function}]
        choice = {"index": 0, "message": {"role": "assistant", "tool_calls": calls}}
        usage = {"prompt_tokens": 1, "completion_tokens": 1}
        return http(200, {"choices": [choice], "usage": usage})

    def say(self, text):
        return self.call("last", "final_answer", {"answer": text})


class Bedrock(Model):
    """Bedrock's ConverseStream."""

    def environment(self):
        return {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url}

    def offered(self):
        tools = [tool["toolSpec"] for tool in self.request(0)["toolConfig"]["tools"]]
        return {tool["name"]: tool | {"schema": tool["inputSchema"]["json"]} for tool in tools}

    def result(self, turn):
        (block,) = self.request(turn + 1)["messages"][-1]["content"]
        return block["toolResult"]["content"][0]["text"]

    def call(self, call_id, name, arguments):
        start = {"toolUse": {"toolUseId": call_id, "name": name}}
        return self._stream(start, {"toolUse": {"input": json.dumps(arguments)}}, "tool_use")

    def say(self, text):
        return self._stream(None, {"text": text}, "end_turn")

    def _stream(self, start, delta, stop_reason):
        frames = [
            _frame("messageStart", role="assistant"),
            _frame("contentBlockStart", contentBlockIndex=0, start=start) if start else b"",
            _frame("contentBlockDelta", contentBlockIndex=0, delta=delta),
            _frame("contentBlockStop", contentBlockIndex=0),
            _frame("messageStop", stopReason=stop_reason),
        ]
        return http(200, b"".join(frames), {"Content-Type": "application/vnd.amazon.eventstream"})


def _frame(event_type, **payload):
    """One message of an AWS event stream: two lengths, headers and a body, with two checksums."""
    string_type = 7
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", string_type, len(value)) + value
        for name, value in {b":message-type": b"event", b":event-type": event_type.encode()}.items()
    )
    body = json.dumps(payload).encode()
    lengths = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    return _checksummed(_checksummed(lengths) + headers + body)


def _checksummed(data):
    return data + struct.pack(">I", zlib.crc32(data))
