"""A model hub on loopback."""

import hashlib
import json
import re
from urllib.parse import urlsplit

from tests.support.loopback import Loopback


class Hub(Loopback):
    def __init__(self):
        super().__init__()
        self.models = {}
        self.commits = {}
        self.fetched = []
        self.tokens = set()

    def push(self, name, files, **facts):
        commit = hashlib.sha1(repr((name, files)).encode()).hexdigest()
        self.commits[commit] = files
        self.models[name] = {"id": name, "sha": commit, "siblings": [{"rfilename": file} for file in files], **facts}
        return commit

    def respond(self, method, path, headers, body):
        self.tokens.add(headers.get("Authorization"))
        path = urlsplit(path).path
        if (asked := re.fullmatch(r"/api/models/(.+)/revision/main", path)) and asked[1] in self.models:
            return 200, {"Content-Type": "application/json"}, json.dumps(self.models[asked[1]]).encode()
        if asked := re.fullmatch(r"/.+/resolve/(\w{40})/(.+)", path):
            content = self.commits[asked[1]][asked[2]].encode()
            self.fetched += [asked[2]] if method == "GET" else []
            return 200, {"ETag": f'"{hashlib.sha1(content).hexdigest()}"', "X-Repo-Commit": asked[1]}, content
        return 401, {"X-Error-Code": "RepoNotFound"}, b""
