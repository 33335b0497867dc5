"""A chat endpoint in OpenAI's format, which gives the replies that a test has queued."""

import json

from tests.support.loopback import Loopback

KEY = "key-of-the-drafter"


class Chat(Loopback):
    """A reply is the fields of a draft, plain text, or a function that gives the whole HTTP answer."""

    def __init__(self):
        super().__init__()
        self.replies, self.asked, self.keys = [], [], []
        self.variables = {
            "REPROBOT_DRAFT_URL": f"{self.address}/v1",
            "REPROBOT_DRAFT_MODEL": "writer-1",
            "REPROBOT_DRAFT_KEY": KEY,
        }

    def respond(self, method, path, headers, body):
        self.asked.append([message["content"] for message in json.loads(body)["messages"]])
        self.keys.append(headers["Authorization"])
        reply = self.replies.pop(0) if self.replies else {"script": None}
        if callable(reply):
            return reply()
        message = {"role": "assistant", "content": reply if isinstance(reply, str) else json.dumps(reply)}
        completion = {"choices": [{"message": message}], "usage": {"total_tokens": 3000}}
        return 200, {"Content-Type": "application/json"}, json.dumps(completion).encode()
