"""What a report claims in the terms of its libraries: their logs, their counters and their launchers."""

import re
from collections.abc import Sequence

from bot.libraries.profile import Profile
from bot.reading.launch import read_launch
from bot.reading.report import Report
from bot.recipe.claims import Claims
from runners.instruments.logs import lines_in


def with_library_claims(claims: Claims, report: Report, script: str, libraries: Sequence[Profile]) -> Claims:
    text = "\n".join(passage.text for passage in report.passages)
    title = next((each.text for each in report.passages if each.kind == "prose"), "").strip().partition("\n")[0]
    counters = [
        name for each in libraries for name, counter in each.counters.items() if re.search(counter.words, title, re.I)
    ]
    launch, logged = read_launch(text, script, libraries), []
    for logs in (each.logs for each in libraries if each.logs):
        logged += lines_in(text, logs.line)
        sources = dict.fromkeys(name for source, _ in logged for name in re.findall(logs.switchable, source))
        if sources:  # the reporter had them on, whether or not they say so
            launch = launch.model_copy(update={"env": {logs.variable: ",".join(sources)} | launch.env})
    return claims.model_copy(update={"launch": launch, "counters": tuple(counters), "logged": tuple(logged)})
