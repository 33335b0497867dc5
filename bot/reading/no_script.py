"""A report with no script may still name all that an accuracy table needs."""

import re

from bot.libraries.profile import profiles
from bot.reading import hints
from bot.recipe.accuracy import EAGER, MAX_BUILDS
from bot.recipe.errors import NoScript

ADVICE = "No script was found. Add the code that shows the bug, in a fenced `python` block."
SCRIPT_EXAMPLE = "/repro\n```python\nimport my_library\nassert my_library.add(1, 1) == 2\n```"
MAX_MODELS = 4
HUB_ID = r"[A-Za-z0-9][\w-]{0,60}/[\w.-]{0,90}\w"
ON_THE_HUB = re.compile(
    rf"(?:huggingface|hf)\.co/(?!docs|blog|datasets|spaces|papers)({HUB_ID})|\b(timm/[\w.-]{{0,90}}\w)"
)
WORDS_FOR_MODES = {
    "compile": r"compil|inductor|dynamo",
    "export": r"\bexport",
    "bf16": r"bf16|bfloat16|autocast|mixed precision",
    "fp16": r"fp16|\bfloat16|half precision",
    "batch": r"batch(?![ _-]?norm)",
    "train": r"\btrain|(?<!machine )(?<!deep )\blearn|converg|\bloss\b|gradient",
}
WORDS_FOR_DEVICES = {"cuda": r"\b(cuda|gpus?)\b", "tpu": r"\btpus?\b", "xla-cpu": r"xla"}
ENVIRONMENT = re.compile(r"^(Collecting environment information|PyTorch version: )", re.MULTILINE)


def no_script(prose: str, package: str | None) -> NoScript:
    """Says what was read, and gives the command that would measure it."""
    said = ENVIRONMENT.split(prose)[0].lower()  # the listing names every device and library
    models, versions = _models(prose, said), _versions(prose, package or "torch")
    modes = [mode for mode, words in WORDS_FOR_MODES.items() if re.search(words, said)]
    if not models and not (modes and re.search(r"torch", f"{package} {prose}", re.IGNORECASE)):
        return NoScript(ADVICE, SCRIPT_EXAMPLE)
    devices = [device for device, words in WORDS_FOR_DEVICES.items() if re.search(words, said)]
    devices = [each for each in devices if each != "xla-cpu" or "tpu" not in devices]
    read = {"models": models, "versions": versions, "devices": devices}
    named = "; ".join(f"the {name} {', '.join(found)}" for name, found in read.items() if found)
    fields = {
        "models": models or [next(iter(profiles()["timm"].models.values()))],
        "modes": [EAGER, *modes] if modes else [],
        "versions": [*versions, "latest"] if len(versions) == 1 else versions,
        "devices": ["cpu", *devices] if devices else [],
    }
    command = " ".join(f"{name}={','.join(found)}" for name, found in fields.items() if found)
    account = f" The report names {named}." if named else ""
    which = "" if models else ", on a small model in place of the reporter's"
    return NoScript(f"{ADVICE}{account} An accuracy table needs no script{which}.", f"/repro accuracy {command}")


def _models(prose: str, said: str) -> list[str]:
    """Hub ids, else the usual weights of the architectures that it names."""
    given = ["".join(found) for found in ON_THE_HUB.findall(prose)]
    known = {words: model for each in profiles().values() for words, model in each.models.items()}
    given += [name for name in re.findall(rf"[`\"']({HUB_ID})[`\"']", prose) if re.search("|".join(known), name, re.I)]
    named = [model for words, model in known.items() if re.search(words, said)]
    return list(dict.fromkeys(given or named))[:MAX_MODELS]


def _versions(prose: str, package: str) -> list[str]:
    """Those that follow the package's name, and then others of the same form in that sentence."""
    names = "|".join(map(re.escape, hints.names_of(package)))
    sentences = re.findall(rf"\b(?:{names})\b(?: version)?\W{{1,4}}v?(\d\.\d(?:(?!\. )[^\n]){{0,200}})", prose, re.I)
    leads = f"{names}|on|in|with|to|and|or|not|but|since|from|than"
    others = rf"(?:^|\b(?:{leads})\W{{1,3}})v?([12]\.\d\d?(?:\.\d\d?)?)(?![\d%])"
    found = [version for sentence in sentences for version in re.findall(others, sentence, re.IGNORECASE)]
    return list(dict.fromkeys(found))[:MAX_BUILDS]
