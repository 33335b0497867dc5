"""The chat endpoint, and the budgets of tokens. Only the coordinator calls it, so no runner sees the key."""

import json
from datetime import UTC, datetime
from typing import Any

from pydantic import Field, PositiveFloat

from bot.model.lookups import Drafting, Reply
from bot.reading.drafts import reply_schema
from bot.store.database import Database
from bot.store.text import well_formed
from runners.settings import Count, Variables

REPLY_TOKENS = 4000
MAX_REPLY_CHARS = 20_000
CHARS_PER_TOKEN = 3  # fewer than in prose, since reports are full of code
NO_ANSWER = "its endpoint did not answer"
LEDGER = "draft tokens"


class DraftSettings(Variables):
    draft_url: str | None = Field(default=None, repr=False)
    draft_model: str = "default"
    draft_key: str = Field(default="", repr=False)
    draft_seconds: PositiveFloat = 120
    draft_run_tokens: Count = 60_000
    draft_day_tokens: Count = 2_000_000


def has_drafter() -> bool:
    return bool(DraftSettings.from_environment().draft_url)


def ask(lookup: Drafting) -> Reply:
    """The most that it can cost is booked first, so that runs which ask at once cannot pass the day's budget."""
    settings = DraftSettings.from_environment()
    most = sum(len(each.content) for each in lookup.messages) // CHARS_PER_TOKEN + REPLY_TOKENS
    if not settings.draft_url:
        return Reply(problem="REPROBOT_DRAFT_URL is not set")
    if lookup.spent + most > settings.draft_run_tokens:
        return Reply(problem="this run's budget of tokens is spent")
    if not _book(settings, most):
        return Reply(problem="today's budget of tokens is spent")
    reply = _complete(lookup, settings)
    tokens = 0 if reply.problem else reply.tokens or most
    _book(settings, tokens - most, regardless=True)
    return reply.model_copy(update={"tokens": tokens})


def _book(settings: DraftSettings, tokens: int, *, regardless: bool = False) -> bool:
    database, today = Database(settings.home), datetime.now(UTC).date().isoformat()
    with database.transaction():
        total = json.loads(database.mark(LEDGER) or "{}").get(today, 0) + tokens
        if has_room := regardless or total <= settings.draft_day_tokens:
            database.set_mark(LEDGER, json.dumps({today: max(0, total)}).encode())
    return has_room


def _complete(lookup: Drafting, settings: DraftSettings) -> Reply:
    """An error's own text is never kept: an endpoint may repeat the key in it."""
    try:
        import openai
    except ImportError:
        return Reply(problem="reprobot's extra `draft` is not installed")
    messages: list[Any] = [each.model_dump() for each in lookup.messages]
    key = settings.draft_key or "none"  # or the library would take OPENAI_API_KEY
    try:
        with openai.OpenAI(base_url=settings.draft_url, api_key=key, max_retries=0) as client:
            completion = client.chat.completions.create(
                model=settings.draft_model,
                messages=messages,
                max_completion_tokens=REPLY_TOKENS,
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "draft", "strict": True, "schema": reply_schema()},
                },
                timeout=settings.draft_seconds,
            )
        text = well_formed(completion.choices[0].message.content or "")[:MAX_REPLY_CHARS]
        tokens = max(0, completion.usage.total_tokens) if completion.usage else 0
    except openai.APIStatusError as error:
        return Reply(problem=f"its endpoint answered with status {error.status_code}")
    except openai.APIConnectionError:
        return Reply(problem=NO_ANSWER)
    except (AttributeError, LookupError, TypeError, ValueError):  # the library does not check what it is sent
        return Reply(problem="its endpoint's answer is no chat completion")
    text = text.replace(settings.draft_key, "") if settings.draft_key else text
    return Reply(text=text, model=settings.draft_model, tokens=tokens)
