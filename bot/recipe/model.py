"""What a recipe can say."""

import functools
import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from bot.libraries.profile import Profile, profiles_for
from bot.reasons import Reason
from bot.recipe import accuracy, code, values
from bot.recipe.claims import Claims, Error
from bot.recipe.drafted import Drafted
from runners.contract import MAX_RANKS, Device, Model

MAX_SCRIPT_CHARS = 200_000
MAX_MATRIX = 32  # devices x variants x environments
MAX_TIMEOUT_SECONDS = 6 * 3600
# Each is matched against the whole words of a metric's name.
LOWER_IS_BETTER = re.compile(
    r"\b(loss(es)?|err(or)?s?|(run|wall)?times?|seconds|latency|costs?|perplexity|memory|r?mse|mae|gaps?|diff(erence)?s?)\b"
)
HIGHER_IS_BETTER = re.compile(r"\b(acc(uracy)?|f?scores?|f 1|(roc)?auc|precision|recall|throughput|bleu|top [15])\b")
CLOCKS = (
    *("time.time", "time.time_ns", "timeit", "elapsed_time"),
    *("perf_counter", "perf_counter_ns", "process_time", "process_time_ns", "monotonic", "monotonic_ns"),
)
HALF_PRECISIONS = {"bfloat16": r"bf16|bfloat16|autocast|(?<![a-z])amp(?![a-z])", "float16": r"fp16|float16|half"}
NAMES_A_TIME = re.compile(r"time|seconds|latency|throughput", re.IGNORECASE)

Text = Annotated[str, Field(max_length=MAX_SCRIPT_CHARS), AfterValidator(values.without_nul)]


def described(default: Any, description: str, example: str, **constraints: Any) -> Any:
    return Field(default, description=description, json_schema_extra={"x-example": example}, **constraints)


class Written(BaseModel):
    """Something that a person writes in YAML, where a field left empty is a field left out."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, fields: Any) -> Any:
        if not isinstance(fields, dict | None):
            return fields
        return {name: value for name, value in (fields or {}).items() if value is not None}


class Metric(Written):
    pattern: values.Pattern | None = None
    higher_is_better: bool | None = None
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _bounds_in_order(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`")
        return self


class Variant(Written):
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], Text] = Field(default_factory=dict, max_length=50)
    requires: values.Requirements = ()


class NamedEnvironment(Written):
    """One way to install the package. With none of `conda`, `commit` and `interpreter`: wheels from the index."""

    version: values.GitName | None = None
    python: values.Python | None = None
    requires: values.Requirements = ()
    index: values.Address | None = None
    conda: values.CondaSpecs = ()
    commit: values.GitName | None = None
    interpreter: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.conda, self.commit, self.interpreter))) > 1:
            raise ValueError("give only one of `conda`, `commit` and `interpreter`")
        if self.requires and (self.conda or self.interpreter):
            raise ValueError("`requires` installs wheels, so it cannot go with `conda` or `interpreter`")
        return self


class Data(Written):
    folder: str | None = None
    url: values.Address | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.folder) == bool(self.url) or bool(self.url) != bool(self.sha256):
            raise ValueError("give either `folder`, or `url` with `sha256`")
        return self


class Tolerance(Written):
    rtol: float = Field(0, ge=0)
    atol: float = Field(0, ge=0)


class Fields(Written):
    """A reprobot recipe. Only `script`, `command` or `models` is required."""

    package: values.PackageName | None = described(None, "The distribution under test.", "package: my-library")
    versions: values.Versions = described(
        (),
        "A specifier, or a list that may hold `latest`, `nightly` and `main`.",
        'versions: ">=1.4,<1.9"',
        max_length=200,
    )
    python: values.Python | None = described(None, "The Python for every build.", 'python: "3.10"')
    requires: values.Requirements = described(
        (), "Other packages; pins are kept.", "requires: [numpy==1.26.4, pandas]", max_length=300
    )
    reported: values.Day | None = described(None, "The day of the report.", "reported: 2021-11-09")
    devices: values.Devices = described(("cpu",), "Where to run.", "devices: [cpu, cuda]", min_length=1)
    gpus: int | None = described(None, "How many GPUs of one machine each probe gets.", "gpus: 2", ge=1, le=MAX_RANKS)
    script: Text | None = described(
        None, "Python to run.", "script: |\n  import my_library\n  assert my_library.double(2) == 4"
    )
    command: Text | None = described(None, "A shell line to run.", "command: ./build/infer --self-test")
    models: accuracy.Models = described(
        (),
        "Models for an accuracy table, in place of a script.",
        "models: [timm/resnet18.a1_in1k, distilbert/distilgpt2]",
        max_length=accuracy.MAX_CELLS,
    )
    modes: accuracy.Modes = described(
        accuracy.USUAL_MODES, "How to run each model.", "modes: [eager, compile, train]", min_length=1
    )
    known_failures: accuracy.KnownFailures = described(
        (), "Cells that may fail: a model, then a mode or a device.", "known_failures: [distilbert/distilgpt2 fp16]"
    )
    fails_with: values.Pattern | None = described(None, "Identifies the symptom.", 'fails_with: "differ by"')
    metrics: dict[values.Name, Metric] = described(
        {},
        "Numbers read from the output.",
        "metrics:\n  accuracy: {pattern: 'Accuracy=([0-9.]+)%', higher_is_better: true}",
        max_length=20,
    )
    variants: dict[values.Name, Variant] = described(
        {}, "Ways to run it.", 'variants:\n  as-reported: {}\n  workaround: {env: {DROP_BUFFERS: "1"}}', max_length=8
    )
    environments: dict[values.Name, NamedEnvironment] = described(
        {},
        "Whole environments to compare, in place of `versions`.",
        "environments:\n  wheels: {version: 2.6.0}\n  conda: {conda: [my-library=2.6.0]}",
        max_length=8,
    )
    tolerance: Tolerance | None = described(
        None, "How far recorded tensors may differ.", "tolerance: {rtol: 1e-3, atol: 1e-5}"
    )
    timeout: values.Seconds = described(600, "Seconds per probe.", "timeout: 600", gt=0, le=MAX_TIMEOUT_SECONDS)
    repeats: int = described(1, "The fewest runs of each build that is asked for.", "repeats: 5", ge=1, le=100)
    timed: bool | None = described(None, "Whether the script measures time.", "timed: true")
    good: values.GitName | None = described(None, "For a bisect: a build without the symptom.", "good: 1.5.1")
    bad: values.GitName | None = described(None, "For a bisect: a build with the symptom.", "bad: 1.6.0")
    repo: values.Repository | None = described(None, "Where commits come from.", "repo: https://github.com/o/r")
    build: Text | None = described(None, "A shell line that builds a commit.", "build: make -j4")
    index: values.Address | None = described(None, "The index of releases.", "index: https://pypi.org/simple")
    nightly_index: values.Address | None = described(
        None, "The index of nightlies.", "nightly_index: https://host/nightly/simple"
    )
    nightly_package: values.PackageName | None = described(
        None, "The name that nightlies have.", "nightly_package: onnx-weekly"
    )
    data: dict[Annotated[str, Field(pattern=r"^\w[\w-]{0,59}$")], Data] = described(
        {}, "Data sets and weights to mount.", "data:\n  mnist: {url: https://host/mnist.npz, sha256: ...}"
    )


class Hints(Model):
    """What a report's prose says. Preferences, never requirements."""

    version: str | None = None
    python: str | None = None
    pins: dict[str, str] = Field(default_factory=dict)
    packages: tuple[str, ...] = ()  # named on a `pip install` line, or imported and known
    exception: str | None = None
    message: str = ""
    notes: tuple[Reason, ...] = ()
    opened: values.Day | None = None  # stands in for `reported`
    claims: Claims | None = None  # where the script itself comes from a report
    shrunk_from: str | None = None  # the script that this one was cut down from
    model_files: dict[str, str] = Field(default_factory=dict)  # the text of each file that `models` names
    thread: str | None = None  # the report's text, where a language model may be asked for a script
    no_script: Reason | None = None  # the answer, should none of its drafts count
    draft: Drafted | None = None  # where the script is one of those


class Recipe(Fields):
    hints: Hints = Hints()

    @model_validator(mode="after")
    def _runnable(self) -> Self:
        if self.script and self.command:
            raise ValueError("Give either `script` or `command`, not both")
        if len(self.environments) == 1:
            raise ValueError("`environments` needs two or more to compare")
        size = len(self.devices) * max(1, len(self.variants)) * max(1, len(self.environments))
        if size > MAX_MATRIX:
            raise ValueError(f"`devices` x `variants` x `environments` is {size}; the limit is {MAX_MATRIX}")
        return self

    @model_validator(mode="after")
    def _makes_a_table(self) -> Self:
        if self.models and (self.script or self.command or self.variants):
            raise ValueError("`models` cannot go with `script`, `command` or `variants`")
        if (size := len(self.models) * len(self.modes) * len(self.devices)) > accuracy.MAX_CELLS:
            raise ValueError(f"`models` x `modes` x `devices` is {size}; the limit is {accuracy.MAX_CELLS}")
        return self

    def shrunk_to(self, script: str) -> Self:
        """The smaller script checks itself, so nothing else is to say what its symptom is."""
        told = {"claims": None, "exception": None, "message": "", "notes": (), "draft": None}
        hints = self.hints.model_copy(update={**told, "shrunk_from": self.hints.shrunk_from or self.script})
        return self.model_copy(update={"script": script, "fails_with": None, "metrics": {}, "hints": hints})

    @property
    def libraries(self) -> dict[str, Profile]:
        return profiles_for(["torch"] if self.models else code.modules(self.script or ""), self.package)

    @property
    def variant_names(self) -> list[str | None]:
        return [*self.variants] or [None]

    @property
    def claims(self) -> Claims:
        """A report's own, unless the recipe says what the symptom is. Any other script claims that it must pass."""
        told = self.hints
        if told.claims and told.claims.readings and not self.fails_with and not self.metrics:
            return told.claims
        return _script_claims(told.exception, told.message)

    @property
    def checks_itself(self) -> bool:
        """False for a script that only prints or measures, and so is not waiting to fail."""
        return bool(self.command or self.fails_with or self.hints.exception) or code.can_fail(self.script or "")

    def peers_of(self, device: Device, variant: str | None) -> list[tuple[Device, str | None]]:
        """The first variant is compared with the others, and an accelerator with the CPU."""
        first, *others = self.variant_names
        peers = [(device, other) for other in (others if variant == first else [first])]
        return [*peers, ("cpu", variant)] if device != "cpu" and "cpu" in self.devices else peers

    def precision_of(self, *variants: str | None) -> str | None:
        """The coarsest half precision that any of these variants asks for, by its name or its variables."""
        words = " ".join(word for name in variants if name for word in (name, *self.variants[name].env.values()))
        return next((dtype for dtype, names in HALF_PRECISIONS.items() if re.search(names, words, re.I)), None)

    @property
    def measures_time(self) -> bool:
        if self.timed is not None:
            return self.timed
        if "seconds" in self.claims.measures:
            return True
        timers = [name for profile in self.libraries.values() for name in profile.timers]
        return code.mentions(self.script or "", *CLOCKS, *timers) or any(map(NAMES_A_TIME.search, self.metrics))

    @property
    def gpus_needed(self) -> int:
        """One for each rank, and for each card that the script names or asks for."""
        script = self.script or ""
        named = [int(number) + 1 for number in re.findall(r"""["']cuda:(\d)["']""", script)]
        counts = r"(?i)\b(?:world_size|nprocs) ?= ?(\d)\b|device_count\(\) ?(?:>=|<) ?(\d)\b"
        asked = [int("".join(found)) for found in re.findall(counts, script)]
        return self.gpus or min(MAX_RANKS, max(1, self.claims.launch.ranks, *named, *asked))

    @property
    def records_tensors(self) -> bool:
        return code.mentions(self.script or "", "repro") and code.mentions(self.script or "", "record")

    def higher_is_better(self, name: str) -> bool | None:
        """None where neither the recipe nor the name says: such a metric is shown and not judged."""
        metric = self.metrics.get(name) or Metric()
        if metric.higher_is_better is not None:
            return metric.higher_is_better
        if (metric.min is None) != (metric.max is None):
            return metric.max is None
        words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()
        lower, higher = bool(LOWER_IS_BETTER.search(words)), bool(HIGHER_IS_BETTER.search(words))
        return None if lower == higher else higher


@functools.lru_cache(maxsize=64)
def _script_claims(exception: str | None, message: str) -> Claims:
    return Claims(must_pass=True, errors=(Error(type=exception, message=message),) if exception else ())
