"""The hub models that a script names, and which of their files it can need."""

import ast
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import TypeGuard

from bot.recipe.code import parse
from runners.contract import HUB_FILE, HUB_NAME, WEIGHTS, Pretrained

MAX_MODELS = 5
MAX_FILES = 200
MAX_NAME_CHARS = 200
# For each function, the arguments that name a model, by position or by keyword.
LOADERS: dict[str, tuple[int | str, ...]] = {
    "from_pretrained": (0, "pretrained_model_name_or_path", "identifier", "repo_id", "model_id"),
    "pipeline": (1, "model", "tokenizer"),
    "hf_hub_download": (0, "repo_id"),
    "snapshot_download": (0, "repo_id"),
    "SentenceTransformer": (0, "model_name_or_path"),
    "CrossEncoder": (0, "model_name", "model_name_or_path"),
    "create_model": (0, "model_name"),
}
NO_WEIGHTS = re.compile(r"Config|Tokenizer|Processor|Extractor|Scheduler")
SMALL = re.compile(r"\.(json|txt|model|py|jinja|spm|bpe|codes|tiktoken|vocab|ya?ml)$")
TORCH_WEIGHTS = re.compile(
    r"(^|/)((diffusion_|open_clip_)?(pytorch_)?|adapter_)model(-\d+-of-\d+)?\.(safetensors|bin)$"
)
OTHER_WEIGHTS = {"TF": "tf_model*.h5", "Flax": "flax_model*.msgpack"}
EXPORTS = re.compile(r"(onnx|openvino|coreml|runs|original)/")


@dataclass(frozen=True)
class Use:
    name: str
    revision: str
    loader: str  # the class or function
    subfolder: str = ""
    patterns: tuple[str, ...] = ()  # where the script says which files it wants


@functools.lru_cache(maxsize=64)
def uses_in(script: str) -> tuple[Use, ...]:
    tree = parse(script) if any(loader in script for loader in LOADERS) else None
    nodes = list(ast.walk(tree)) if tree else []
    constants: dict[str, list[str]] = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.For):
            value = node.iter if isinstance(node, ast.For) else node.value
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name) and len(known := constants.setdefault(target.id, [])) < MAX_MODELS:
                    known += _strings(value, constants)
    calls = [(ast.unparse(node.func).split("."), node) for node in nodes if _is_plain_call(node)]
    saved = {text for path, call in calls if path[-1].startswith("save") for text in _given(call, constants, 0)}
    uses = [use for path, call in calls for use in _uses(path, call, constants) if use.name not in saved]
    first = list(dict.fromkeys((use.name, use.revision) for use in uses))[:MAX_MODELS]
    return tuple(use for use in dict.fromkeys(uses) if (use.name, use.revision) in first)


def choose_files(uses: Sequence[Use], listed: Pretrained) -> Pretrained:
    """Of all the files that `listed` has, those that its uses can need."""
    nested = bool({"model_index.json", "modules.json"} & set(listed.files))
    files = [file for file in listed.files if any(_needs(use, file, nested) for use in uses)]
    if len(files) > MAX_FILES:
        return Pretrained(name=listed.name, revision=listed.revision, problem=f"it has over {MAX_FILES} files")
    named = any(use.patterns or use.loader.startswith(tuple(OTHER_WEIGHTS)) for use in uses)
    return listed.model_copy(update={"files": tuple(files), "either_format": not named})


def _needs(use: Use, file: str, nested: bool) -> bool:
    if use.patterns:
        return any(fnmatch(file, pattern) for pattern in use.patterns)
    folder = file.rpartition("/")[0]
    if folder not in ("", use.subfolder, "additional_chat_templates") and (not nested or EXPORTS.match(file)):
        return False
    if not WEIGHTS.search(file):
        return bool(SMALL.search(file))
    if NO_WEIGHTS.search(use.loader):
        return False
    for prefix, pattern in OTHER_WEIGHTS.items():
        if use.loader.startswith(prefix):
            return fnmatch(file, pattern) or file == "model.safetensors"
    return bool(TORCH_WEIGHTS.search(file))


def _uses(path: list[str], call: ast.Call, constants: dict[str, list[str]]) -> list[Use]:
    def given(*places: int | str) -> list[str]:
        return _given(call, constants, *places)

    function = path[-1]
    if function not in LOADERS or given("repo_type") not in ([], ["model"]):
        return []
    names = given(*LOADERS[function])
    if function == "SentenceTransformer":
        names = [name if "/" in name else f"sentence-transformers/{name}" for name in names]
    elif function == "create_model":
        wanted = any(word.arg == "pretrained" and getattr(word.value, "value", None) for word in call.keywords)
        names = [re.sub(r"^(hf.hub:|(?=[^/]*$))", lambda m: "" if m[0] else "timm/", name) for name in names if wanted]
    subfolder = next(iter(given("subfolder")), "")
    patterns: list[str] = []
    if function == "hf_hub_download":
        patterns = [f"{subfolder}/{file}".lstrip("/") for file in given(1, "filename")]
    elif function == "snapshot_download":
        patterns = given("allow_patterns") or ["*"]
    revision = next(iter(given("revision")), "main")
    loader = path[-2] if function == "from_pretrained" and path[1:] else function
    return [
        Use(name, revision, loader, subfolder, tuple(patterns))
        for name in names
        if len(name + revision) < MAX_NAME_CHARS and re.fullmatch(HUB_NAME, name) and re.fullmatch(HUB_FILE, revision)
    ]


def _is_plain_call(node: ast.AST) -> TypeGuard[ast.Call]:
    """Of a name, or of a short chain of attributes."""
    function = node.func if isinstance(node, ast.Call) else None
    for _ in range(6):
        function = function.value if isinstance(function, ast.Attribute) else function
    return isinstance(function, ast.Name)


def _given(call: ast.Call, constants: dict[str, list[str]], *places: int | str) -> list[str]:
    arguments: dict[object, ast.expr] = dict(
        [*enumerate(call.args), *((each.arg, each.value) for each in call.keywords)]
    )
    return [text for place in places for text in _strings(arguments.get(place), constants)]


def _strings(node: ast.AST | None, constants: dict[str, list[str]]) -> list[str]:
    if isinstance(node, ast.List | ast.Tuple):
        return [text for each in node.elts[:MAX_MODELS] for text in _strings(each, constants)][:MAX_MODELS]
    if isinstance(node, ast.Name):
        return constants.get(node.id, [])[:MAX_MODELS]
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []
