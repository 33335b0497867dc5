"""The one fake GitHub: over HTTP, with GitHub's limits, and with faults on demand."""

import base64
import hashlib
import hmac
import itertools
import json
import re
import threading
import time
import uuid
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import jwt
import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.loopback import Loopback

SECRET = "webhook-secret-of-the-tests"
TOKEN = "token-of-the-tests"
APP_ID = "7"
KEY = rsa.generate_private_key(65537, 2048)
PEM = KEY.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
COMMENT_CHARS, SUMMARY_CHARS = 65_536, 65_535
CREATIONS_BY_SECONDS = {60: 80, 3600: 500}
LEGACY_PERMISSIONS = {"triage": "read", "maintain": "write"}


class Refused(Exception):
    pass


def signed(event, body, delivery_id):
    signature = hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
    return {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery_id,
        "X-Hub-Signature-256": f"sha256={signature}",
        "Content-Type": "application/json",
    }


class GitHub(Loopback):
    def __init__(self):
        super().__init__()
        self.repo = {"id": 5, "full_name": "acme/lib", "private": False, "html_url": "https://github.example/acme/lib"}
        self.repo |= {"default_branch": "main", "clone_url": None}  # a test that needs a history gives its path
        self.roles = {"maintainer": "maintain", "triager": "triage"}
        self.files, self.issues, self.pulls, self.comments, self.check_runs = {}, {}, {}, {}, {}
        self.statuses, self.requests, self.deliveries, self.creations = [], [], [], {}
        self.installation_tokens = set()
        self.gists, self.uploads, self.credentials_sent = {}, {}, []
        self.poster = {"login": "the-bot", "type": "User"}  # whose name is on what is written through the API
        self.old_names, self.token_can_push = set(), True
        self.fault = lambda method, path: None  # or 502, 429, or "lose" to accept the request and not answer
        self.send = None  # takes (headers, body) to the webhook, and returns its status
        self.ids = itertools.count(1000)
        self.lock = threading.RLock()

    # What people do

    def open_issue(self, body="", **fields):
        """`labels` are kept as names. The API and the payloads give them as objects."""
        number, now = len(self.issues) + 1, self.now()
        issue = {"number": number, "title": "", "body": body, "user": None, "state": "open", "comments": 0}
        self.issues[number] = {**issue, "labels": [], "created_at": now, "updated_at": now, **fields}
        return number

    def open_pull(self, base, head, body="", fork="acme/lib"):
        number = self.open_issue(body, pull_request={})
        ends = {"base": {"sha": base}, "head": {"sha": head, "repo": {"full_name": fork, "pushed_at": self.now()}}}
        self.pulls[number] = {"number": number, "title": "A change", "body": body, **ends}
        return number

    def comment_event(self, number, body, by="maintainer", action="created", comment_id=None):
        user = {"login": by, "type": "Bot" if by.endswith("[bot]") else "User"}
        comment = {"id": comment_id or next(self.ids), "body": body, "user": user, "updated_at": self.now()}
        changes = {"changes": {"body": {"from": "/repro"}}} if action == "edited" else {}
        return self.payload(by, action=action, issue=self.issue(number), comment=comment, **changes)

    def comment(self, *arguments, **options):
        payload = self.comment_event(*arguments, **options)
        self.deliver("issue_comment", payload)
        return payload["comment"]["id"]

    def pull_event(self, number, action, by="maintainer", label=None):
        labels = self.issues[number]["labels"]
        if action == "labeled":
            labels.append(label)
        pull = {**self.pulls[number], "updated_at": self.now(), "labels": [{"name": name} for name in labels]}
        extra = {"label": {"name": label}} if label else {}
        self.deliver("pull_request", self.payload(by, action=action, pull_request=pull, **extra))

    def relayed_event(self, number, by="maintainer", label=None):
        """The payload of the relay workflow's end. With `label`, that has just been added."""
        actor, issue, head = {"login": by, "type": "User"}, self.issues[number], self.pulls[number]["head"]
        if label:
            issue["labels"].append(label)
            event = {"event": "labeled", "label": {"name": label}, "actor": actor, "created_at": self.now()}
            issue.setdefault("events", []).append(event)
        owner = {"login": head["repo"]["full_name"].partition("/")[0], "type": "User"}
        run = {"event": "pull_request", "actor": actor, "created_at": self.now(), "head_sha": head["sha"]}
        return self.payload(
            by, action="completed", workflow_run={**run, "head_branch": "fix", "head_repository": {"owner": owner}}
        )

    def issue_event(self, number, action, by="maintainer", label=None, reason="completed"):
        """Does it to the issue, and gives the payload for `deliver("issues", ...)`."""
        issue = self.issues[number]
        if action != "opened":
            issue["updated_at"] = self.now()
        if action == "closed":
            issue |= {"state": "closed", "state_reason": reason, "closed_at": issue["updated_at"]}
        if label and label not in issue["labels"]:
            issue["labels"].append(label)
        return self.payload(
            by, action=action, issue=self.issue(number), **({"label": {"name": label}} if label else {})
        )

    def say(self, number, body, by):
        """A comment that is no command."""
        now, comment_id = self.now(), next(self.ids)
        self.issues[number] |= {"comments": self.issues[number]["comments"] + 1, "updated_at": now}
        comment = {"id": comment_id, "issue": number, "body": body, "user": {"login": by}}
        self.comments[comment_id] = {**comment, "created_at": now, "updated_at": now}
        return self.comments[comment_id]

    def attach(self, name, content):
        """Its address, which leads on to the content; or to `content`, where that is an address."""
        path = f"/user-attachments/files/{next(self.ids)}/{name}"
        self.uploads[path] = content if isinstance(content, str) else f"{self.address}/objects{path}"
        self.uploads[f"/objects{path}"] = content
        return f"{self.address}{path}"

    def write_gist(self, files, gist_id=None):
        gist_id, revision = gist_id or uuid.uuid4().hex, hashlib.sha1(self.now().encode()).hexdigest()
        files = {name: {"content": text, "truncated": False} for name, text in files.items()}
        gist = {"files": files, "updated_at": self.now(), "history": [{"version": revision}]}
        self.gists[f"/gists/{gist_id}"] = self.gists[f"/gists/{gist_id}/{revision}"] = gist
        return gist_id, revision

    def rename(self, name):
        self.old_names.add(self.repo["full_name"])
        self.repo = {**self.repo, "full_name": name}

    def payload(self, by, **fields):
        sender = {"login": by, "type": "Bot" if by.endswith("[bot]") else "User"}
        return {"repository": self.repo, "installation": {"id": 1}, "sender": sender, **fields}

    def deliver(self, event, payload, guid=None):
        guid, body = guid or str(uuid.uuid4()), json.dumps(payload).encode()
        status = self.send(signed(event, body, guid), body)
        attempt = {"id": next(self.ids), "guid": guid, "status_code": status, "event": event, "payload": payload}
        attempt["action"] = payload.get("action")
        self.deliveries.append({**attempt, "delivered_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())})
        return status

    def hook_into(self, address):
        def send(headers, body):
            try:
                return requests.post(f"{address}/webhook", body, headers=headers, timeout=10).status_code
            except requests.RequestException:
                return 0

        self.send = send

    def now(self):
        """A clock that never gives the same second twice."""
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_790_000_000 + next(self.ids)))

    # What tests look at

    def bodies(self, number):
        return [comment["body"] for comment in list(self.comments.values()) if comment["issue"] == number]

    def checks(self, sha):
        return [run for run in list(self.check_runs.values()) if run["head_sha"] == sha]

    def writes(self):
        return [request for request in self.requests if request[0] != "GET" and "access_tokens" not in request[1]]

    # The API

    def issue(self, number):
        issue = self.issues[number]
        address = f"{self.repo['html_url']}/{'pull' if 'pull_request' in issue else 'issues'}/{number}"
        return {**issue, "html_url": address, "labels": [{"name": name} for name in issue["labels"]]}

    def listed_issues(self, query):
        """Pull requests too, and the newest first."""
        state, labels = query.get("state", "open"), set(filter(None, query.get("labels", "").split(",")))
        found = [
            self.issue(number)
            for number, issue in self.issues.items()
            if state in ("all", issue["state"]) and labels <= set(issue["labels"])
            if query.get("creator") in (None, (issue["user"] or {}).get("login"))
        ]
        order = "updated_at" if query.get("sort") == "updated" else "created_at"
        return sorted(found, key=lambda issue: issue[order], reverse=query.get("direction") != "asc")

    def respond(self, method, target, headers, raw):
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        body = json.loads(raw or b"null")
        if path in self.uploads or path in self.gists or "raw" in headers.get("Accept", ""):
            self.credentials_sent += filter(None, [headers.get("Authorization")])
            found = (
                self.uploads.get(path) or self.gists.get(path) or self.files[path.partition("/contents/")[2]].encode()
            )
            if isinstance(found, str):
                return 302, {"Location": found}, b""
            return 200, {}, found if isinstance(found, bytes) else json.dumps(found).encode()
        fault = self.fault(method, path)
        extra = {"Retry-After": 1} if fault == 429 else {}
        with self.lock:
            self.requests.append((method, path, query, body))
            try:
                if isinstance(fault, int):
                    raise Refused(fault, "a planted fault")
                status, answer = 201 if method == "POST" else 200, self.route(method, path, query, body, headers)
                if method == "GET" and isinstance(answer, list) and "/contents/" not in path:
                    answer, extra = self.page_of(answer, path, query)
            except Refused as refusal:
                status, answer = refusal.args[0], {"message": refusal.args[1]}
                extra |= refusal.args[2] if refusal.args[2:] else {}
            except KeyError:
                status, answer = 404, {"message": "Not Found"}
            content = json.dumps(answer).encode()
        if fault == "stall":
            time.sleep(3)
        return None if fault in ("lose", "stall") else (status, {"Content-Type": "application/json", **extra}, content)

    def page_of(self, items, path, query):
        page, size = int(query.get("page", 1)), int(query.get("per_page", 30))
        link = {"Link": f'<{self.address}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'}
        return items[(page - 1) * size : page * size], link if len(items) > page * size else {}

    def route(self, method, path, query, body, headers):
        credential = headers.get("Authorization", "").partition(" ")[2]
        if path.startswith("/app"):
            try:
                jwt.decode(credential, KEY.public_key(), ["RS256"], issuer=APP_ID)
            except jwt.PyJWTError:
                raise Refused(401, "Bad credentials") from None
            return self.app_route(method, path)
        if credential not in {TOKEN, *self.installation_tokens} and (credential or method != "GET"):
            raise Refused(401, "Bad credentials")
        if self.repo["private"] and not credential:
            raise Refused(404, "Not Found")
        if (named := re.match(r"/repos/([^/]+/[^/]+)(.*)", path)) and named[1] in self.old_names:
            moved = {"Location": f"{self.address}/repositories/{self.repo['id']}{named[2]}?{urlencode(query)}"}
            raise Refused(301 if method == "GET" else 307, "Moved Permanently", moved)
        if method == "POST":
            creations = self.creations.setdefault(path.startswith("/repos/other/"), [])  # each owner has its own limit
            for seconds, most in CREATIONS_BY_SECONDS.items():
                recent = [moment for moment in creations if moment > time.time() - seconds]
                if len(recent) >= most:
                    wait = {"Retry-After": int(recent[0] + seconds + 1 - time.time())}
                    raise Refused(403, "You have exceeded a secondary rate limit", wait)
            creations.append(time.time())
        if len(str((body or {}).get("body"))) > COMMENT_CHARS:
            raise Refused(422, "Body is too long")
        if path == "/user/repos":
            return [self.repository_route("GET", [""], None)]
        if path == "/user":
            return {"login": "the-bot"}
        parts = [unquote(part) for part in re.sub(r"^/(repos/[^/]+|repositories)/[^/]+/?", "", path).split("/")]
        if parts[0] == "collaborators" and credential == TOKEN and not self.token_can_push:
            raise Refused(403, "Must have push access to view collaborator permission.")
        if parts[0] == "check-runs" and credential == TOKEN:
            raise Refused(403, "You must authenticate via a GitHub App.")
        if (method, parts) == ("GET", ["issues"]):
            return self.listed_issues(query)
        if (method, parts) == ("GET", ["issues", "comments"]):
            return [each for each in self.comments.values() if each["updated_at"] >= query["since"]]
        return self.repository_route(method, parts, body)

    def app_route(self, method, path):
        match method, path.split("/")[2:]:
            case "GET", []:
                return {"slug": "reprobot"}
            case "POST", ["installations", _, "access_tokens"]:
                token = f"ghs_{uuid.uuid4().hex}"
                self.installation_tokens.add(token)
                return {"token": token}
            case "GET", ["hook", "deliveries"]:
                return [{**attempt, "payload": None} for attempt in reversed(self.deliveries)]
            case "POST", ["hook", "deliveries", number, "attempts"]:
                attempt = next(attempt for attempt in self.deliveries if attempt["id"] == int(number))
                arguments = attempt["event"], attempt["payload"], attempt["guid"]
                threading.Thread(target=self.deliver, args=arguments, daemon=True).start()
                return {}
        raise KeyError(path)

    def repository_route(self, method, parts, body):
        match method, parts:
            case "GET", [""]:
                return {**self.repo, "permissions": {"push": self.token_can_push}}
            case "GET", ["collaborators", login, "permission"]:
                role = self.roles.get(login, "read")
                return {"role_name": role, "permission": LEGACY_PERMISSIONS.get(role, role)}
            case "GET", ["contents", *names]:
                path = "/".join(names)
                inside = [{"path": name, "type": "file"} for name in self.files if name.rpartition("/")[0] == path]
                content = b"" if inside else self.files[path].encode()
                shown = base64.encodebytes(content).decode() if len(content) <= 2**20 else ""
                return inside or {"content": shown, "size": len(content)}
            case "GET", ["pulls"]:
                return [{**pull, "labels": self.issue(number)["labels"]} for number, pull in self.pulls.items()]
            case "GET", ["issues", number, "events"]:
                return self.issues[int(number)].get("events", [])
            case "GET", ["pulls", number]:
                return self.pulls[int(number)]
            case "GET", ["pulls", number, "files"]:
                return self.pulls[int(number)].get("files", [])
            case "GET", ["issues", number]:
                return self.issue(int(number))
            case "POST", ["issues"]:
                return self.issues[self.open_issue(**body, user=self.poster, by_bot=True)]
            case "GET", ["issues", "comments", number]:
                return self.comments[int(number)]
            case "PATCH", ["issues", "comments", number]:
                self.comments[int(number)] |= body
                return self.comments[int(number)]
            case "DELETE", ["issues", "comments", number]:
                return self.comments.pop(int(number))
            case "POST", ["actions", "runs", _, "cancel"]:
                return {}
            case "PATCH", ["issues", number]:
                self.issues[int(number)] |= body
                return self.issues[int(number)]
            case "GET", ["issues", number, "comments"]:
                return [{"user": None, **each} for each in self.comments.values() if each["issue"] == int(number)]
            case "POST", ["issues", number, "comments"]:
                comment = {
                    "id": next(self.ids),
                    "issue": self.issues[int(number)]["number"],
                    "user": self.poster,
                    **body,
                }
                now, issue = self.now(), self.issues[int(number)]
                issue |= {"comments": issue["comments"] + 1, "updated_at": now}
                return self.comments.setdefault(comment["id"], {**comment, "created_at": now, "updated_at": now})
            case "POST", ["issues", number, "labels"]:
                labels = self.issues[int(number)]["labels"]
                labels += [label for label in body["labels"] if label not in labels]
                return []
            case "DELETE", ["issues", number, "labels", label] if label in self.issues[int(number)]["labels"]:
                self.issues[int(number)]["labels"].remove(label)
                return []
            case "POST" | "PATCH", ["check-runs", *number]:
                if len(body["output"]["summary"].encode()) > SUMMARY_CHARS:
                    raise Refused(422, "Summary is too long")
                run = self.check_runs[int(number[0])] if number else {"id": next(self.ids)}
                self.check_runs[run["id"]] = run | body
                return run
            case "GET", ["commits", sha, "check-runs"]:
                return {"check_runs": self.checks(sha)}
            case "POST", ["statuses", sha]:
                self.statuses.append({"sha": sha, **body})
                return {}
        raise KeyError(parts)
