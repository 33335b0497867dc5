"""All that crosses the queue between the coordinator and a runner."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Device = Literal["cpu", "cuda", "xla-cpu", "tpu"]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Curve = list[tuple[float, float]]  # (step, value)

# These become paths and arguments, so no part starts with a dot or a dash.
HUB_NAME = r"^[A-Za-z0-9][\w.-]*(/\w[\w.-]*)?$"
HUB_FILE = r"^\w[\w.+ -]*(/\w[\w.+ -]*)*$"
COMMIT = r"^[0-9a-f]{40,64}$"
LEAVES_THE_TREE = re.compile(r"(^|/)(\.{0,2}|\.git|__pycache__)(/|$)|[\0\\]")
WEIGHTS = re.compile(r"\.(safetensors|bin|h5|msgpack|pt|pth|ckpt|onnx|gguf|ot|tflite|npz)$")

# What a script calls each device.
SCRIPT_DEVICES: dict[Device, str] = {"cpu": "cpu", "cuda": "cuda", "xla-cpu": "xla", "tpu": "xla"}
MAX_RANKS = 8
SKIP_EXIT_CODE = 125  # as for `git bisect run`


def _inside(path: str) -> str:
    if LEAVES_THE_TREE.search(path):
        raise ValueError(f"`{path}` is not inside a repository")
    return path


class Model(BaseModel):
    # A diverged loss is NaN, and plain JSON would turn it into null.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings", defer_build=True)


class Package(Model):
    """One installed or installable file. Its hash identifies it; its version does not."""

    # These go into requirement files and conda specs, where a space or a bracket could start something else.
    name: str = Field(pattern=r"^\w[\w.+-]*$")
    version: str = Field(pattern=r"^[\w.+!-]+$")
    url: str | None = Field(None, pattern=r"^\S+$")
    sha256: Sha256 | None = None
    size: int = 0
    conda: bool = False
    mended: bool = False  # uv refuses its metadata, so a copy is installed

    @property
    def is_sdist(self) -> bool:
        return (self.url or "").partition("#")[0].endswith((".tar.gz", ".tar.bz2", ".zip"))


class Flavour(Model):
    """One of a release's wheels for GPUs."""

    wheel: Package
    cuda: str | None = None  # as in cu126
    own_index: str | None = None


class Template(Model):
    """The build of another commit. Where it is pure Python, a commit is that build with the commit's own files."""

    commit: str = Field(pattern=COMMIT)
    as_of: str | None = None
    wheel: Package | None = None  # a release that was made from it; without one it is built


class Hunk(Model):
    header: str
    line: int  # where it starts in the old file
    lines: tuple[Annotated[str, Field(pattern=r"^[ +-]")], ...]


class FileChange(Model):
    """Its paths start where the repository does. A new file has no old one, and a deleted one no new one."""

    old: Annotated[str, AfterValidator(_inside)] | None
    new: Annotated[str, AfterValidator(_inside)] | None
    hunks: tuple[Hunk, ...] = ()
    keeps_old: bool = False  # the new file is a copy

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.old, self.new))))


class Layer(Model):
    """Python files to lay over the wheel's own: a patch's, or a commit's."""

    patch: tuple[FileChange, ...] = ()
    repo: str | None = None
    commit: str | None = Field(None, pattern=COMMIT)
    ref: str | None = Field(None, pattern=r"^refs/[\w./-]+$")
    made_from: str | None = Field(None, pattern=COMMIT)  # the wheel's own commit


class Source(Model):
    """A commit to build."""

    repo: str
    commit: str = Field(pattern=COMMIT)
    build: str | None = None
    ref: str | None = Field(None, pattern=r"^refs/[\w./-]+$")  # fetched when no branch or tag holds the commit
    base: str | None = None  # set for a stranger's commit: the trusted commit that it is proposed against
    archive: Sha256 | None = None  # a private repository's tree, which a runner has no right to fetch
    budget: float | None = None  # in seconds, for a build that nobody asked for by name
    template: Template | None = None
    patch: tuple[FileChange, ...] = ()


class Pretrained(Model):
    """A model on the hub, under the name and revision that a script asks for."""

    name: str = Field(pattern=HUB_NAME)
    revision: str = Field("main", pattern=HUB_FILE)
    commit: str | None = Field(None, pattern=r"^[0-9a-f]{40}$")
    files: tuple[Annotated[str, Field(pattern=HUB_FILE)], ...] = ()
    either_format: bool = False  # of safetensors and pickled weights, only what the build reads is needed
    problem: str | None = None  # why it has no commit


class Environment(Model):
    """What to install. `lock`, when given, replaces resolution."""

    package: str | None = None
    python: str | None = None
    wheel: Package | None = None
    flavours: tuple[
        Flavour, ...
    ] = ()  # `wheel` and its substitutes, best first: a runner takes one that fits its cards
    layer: Layer | None = None
    source: Source | None = None
    requires: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # dropped when they cannot be had
    assumed: tuple[str, ...] = ()  # those of `optional` that nobody asked for: the result's notes name them
    symptom: str = ""  # the reported error: a package that it asks for is not added
    withheld: tuple[str, ...] = ()  # nor are these
    variables: dict[str, str] = Field(default_factory=dict)  # for the script, such as the name of a back end
    prefers: dict[str, str] = Field(default_factory=dict)  # versions to keep where the build allows them
    as_of: str | None = None
    constraints: tuple[str, ...] = ()  # for packages that may come in
    device_packages: tuple[str, ...] = ()  # those of `requires` that make the build work on its device
    spared: tuple[str, ...] = ()  # names that `as_of` does not apply to
    indexes: tuple[str, ...] = ()  # in order of priority; the last is the default
    own_index: str | None = None  # the wheel's; it supplies `from_own_index` and nothing else
    from_own_index: tuple[Annotated[str, Field(pattern=r"^\w[\w-]*$")], ...] = ()
    links: tuple[str, ...] = ()  # pages that list further wheels
    conda: tuple[str, ...] = ()
    interpreter: str | None = None
    lock: tuple[Package, ...] | None = None
    models: tuple[Pretrained, ...] = ()
    pytest: bool = False  # the script runs it, so it is lent where the build has none
    files: Sha256 | None = None  # an archive of what another build saved, for the script's folder

    @property
    def template(self) -> Template | None:
        return self.source.template if self.source else None

    @property
    def build(self) -> str:
        """What makes up most of its cost to install."""
        return (self.wheel and self.wheel.url) or (self.source and self.source.commit) or ""


class Dataset(Model):
    folder: str | None = None
    url: str | None = None
    sha256: Sha256 | None = None


class EarlyStopBounds(Model):
    """The worst value that a good run could show at each step of one metric's curve."""

    metric: str
    higher_is_better: bool
    limits: Curve


class Steps(Model):
    """Runs a script statement by statement, as at a prompt: values are shown, and it goes on after an error."""

    module: str | None = None  # undefined names are looked for in this package
    names: dict[str, str] = Field(default_factory=dict)  # else a pattern for the name gives the line that defines it
    displays: tuple[str, ...] = ()  # expressions that show `_` in the package's other customary ways
    measures: tuple[str, ...] = ()
    counters: dict[str, str] = Field(default_factory=dict)  # each with the expression that reads it
    statement_seconds: float | None = None  # one that takes longer hangs
    pictures: bool = False
    notebook: bool = False  # figures are drawn as Jupyter draws them


class Attempt(Model):
    script: str
    edit: str = ""  # a name for the cut that made it


class Screening(Model):
    """Runs many scripts in forks that have done their imports. It stops early after `seconds`."""

    attempts: tuple[Attempt, ...]
    modules: tuple[tuple[str, ...], ...] = ()  # for each attempt, what may be imported ahead of it
    watched: tuple[str, ...] = ()  # expressions to evaluate where a script fails
    seconds: float
    timeout: float  # of each


class References(Model):
    """Also runs the eager original of each call that is compiled, exported or traced."""

    seconds: float  # for all of them
    gradients: bool = False
    against_cpu: bool = False  # in place of that, each module that is called on a device also runs on the CPU
    locate: str | None = None  # the place of one call, whose wrong stage is then looked for


class Launch(Model):
    """How a report says that its script is started."""

    env: dict[str, str] = Field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    ranks: int = Field(0, ge=0, le=MAX_RANKS)


class WarmUp(Model):
    """Our own script, which fills the caches that a library keeps under /tmp."""

    package: str
    requires: tuple[str, ...] = ()
    script: str


class Fork(Model):
    """Runs a script in a fork of a process that has made its heavy imports."""

    preload: tuple[str, ...]  # statements
    reseeds: dict[str, str] = Field(default_factory=dict)  # for a module, what gives a fork random numbers of its own


class Probe(Model):
    id: str
    run_id: str
    environment: Environment
    device: Device = "cpu"
    gpus: int = Field(1, ge=1, le=MAX_RANKS)  # of one machine, where the device is `cuda`
    script: str | None = None
    command: str | None = None
    env: dict[str, str] = Field(default_factory=dict)
    steps: Steps | None = None
    screening: Screening | None = None
    references: References | None = None
    launch: Launch = Launch()
    log_line: str | None = None  # a pattern with the groups `source` and `text`, for lines to keep
    keeps: str | None = None  # the folder, below the script's own, whose files the result is to carry
    warm_ups: tuple[WarmUp, ...] = ()
    fork: Fork | None = None  # a wish: the runner may start a fresh process all the same
    heavy_modules: tuple[str, ...] = ()  # the result says which of them were imported
    seed: int = 0
    timeout: float = 600
    fails_with: str | None = None
    reported: tuple[str, ...] = ()  # the messages of the errors that the report pastes
    patterns: dict[str, str] = Field(default_factory=dict)
    data: dict[str, Dataset] = Field(default_factory=dict)
    commit_file: str | None = None  # the installed file that names the build's commit
    timed: bool = False  # measures time, so it gets the machine to itself
    band: EarlyStopBounds | None = None
    watch: bool = False
    covers: bool = False  # records which lines of the package run
    reference: Sha256 | None = None  # the weights and inputs that `repro.watch` loads

    @property
    def blobs(self) -> list[str]:
        source = self.environment.source
        return [blob for blob in (self.reference, self.environment.files, source and source.archive) if blob]


class Progress(Model):
    probe_id: str
    stage: str
    metrics: dict[str, float] = Field(default_factory=dict)  # the latest value of each
    output: str = ""  # its last lines
    curves: dict[str, Curve] = Field(default_factory=dict)
    thinned: tuple[str, ...] = ()  # those of `curves` that are


class Raised(Model):
    """The exception that ended a script."""

    type: str
    message: str
    line: int | None = None
    inside_package: bool = False
    while_importing: bool = False


class Check(Model):
    """A call of `allclose` or its like."""

    holds: bool
    gap: float | None = None  # the largest difference between its two sides


class CompilerStage(Model):
    backend: str  # the first that goes wrong
    subsystem: str | None = None
    operator: str | None = None
    last_right: str | None = None
    label: str | None = None  # that the library gives to such bugs


Aspect = Literal[
    "raises", "does_not_raise", "values", "dtype", "shape", "fake_shape", "strides", "mutation", "gradients"
]


class Compared(Model):
    """A call that was compiled, exported or traced, beside its eager original; or one on a device, beside the CPU."""

    place: str = Field(max_length=200)  # the script's lines that lead to it, and its number there
    by: Literal["compile", "export", "trace", "jit", "device", ""] = ""
    aspect: Aspect | None = None  # in which it departs
    unsure: bool = False  # it could not be compared, or lies between rounding and a bug
    got: str = ""
    expected: str = ""
    raised: Raised | None = None  # by the side that did
    random: bool = False  # the original draws random numbers
    gap: float = 0  # the largest difference
    error: float | None = None  # the root mean square distance from float64
    reference_error: float | None = None
    stage: CompilerStage | None = None


class Distance(Model):
    """How far some of a model's tensors lie from float64's, as a share of their root mean square."""

    what: str = Field(max_length=60)  # such as its output, or the gradient
    layer: str = Field("", max_length=300)  # with none, it is of the whole model
    layer_type: str = Field("", max_length=100)
    dtype: str = Field("float32", max_length=20)
    elements: int = 0
    error: float = Field(ge=0)
    inevitable: float | None = None  # the error of exact arithmetic, where each layer's output is rounded to the dtype
    slack: float = 0  # a distance that says nothing
    sketch: tuple[float, ...] = Field((), max_length=64)  # random projections of the float64 tensors


class Measured(Model):
    """A model in one mode."""

    mode: str = Field(max_length=60)
    distances: tuple[Distance, ...] = Field((), max_length=10_000)
    raised: Raised | None = None
    problem: Literal["unsteady", "no_reference"] | None = None
    agreement: float | None = Field(None, ge=0, le=1)  # the share of top answers that are float64's
    top1: float | None = Field(None, ge=0, le=1)  # the share that are the labels
    seconds: float | None = None
    given: float = 0  # a fingerprint of its weights and inputs


class Statement(Model):
    """What one top-level statement did."""

    output: str = ""
    shown: tuple[str, ...] = ()  # its value: by `repr`, then in the other ways
    warnings: tuple[str, ...] = ()
    raised: Raised | None = None
    caught: tuple[Raised, ...] = ()  # by the script's own handlers
    checks: tuple[Check, ...] = ()
    repairs: tuple[str, ...] = ()  # the lines that were run first, to define the names that it lacked


class Screened(Model):
    """How an attempt ended. With neither an exit code nor a signal, it never did."""

    attempt: Attempt
    exit_code: int | None = None
    signal: str | None = None
    raised: Raised | None = None
    values: str = ""  # a digest of the watched expressions
    literals: tuple[tuple[str, str], ...] = ()  # its variables where it failed, each with something to put in its place


class Picture(Model):
    blob: Sha256
    thumbnail: str = ""  # coarse grey levels in hexadecimal, for comparing


class Coverage(Model):
    """The lines that ran, by file and function."""

    files: dict[str, dict[str, tuple[int, ...]]]


class Result(Model):
    """What happened. What it means is for the search to say."""

    probe_id: str
    status: Literal["exited", "signalled", "timeout", "limit", "stopped", "unavailable"]
    exit_code: int | None = None
    signal: str | None = None
    reason: str | None = None
    transient: bool = False  # the fault is the runner's or the network's: worth another try
    raised: Raised | None = None
    matched: bool = False  # the output holds `fails_with`
    stdout: str = ""
    stderr: str = ""
    metrics: dict[str, Curve] = Field(default_factory=dict)
    thinned_from: dict[str, str] = Field(default_factory=dict)  # for each thinned curve, the whole one's fingerprint
    statements: tuple[Statement, ...] = ()
    pictures: tuple[Picture, ...] = ()
    screened: tuple[Screened, ...] = ()
    compared: tuple[Compared, ...] = ()
    measured: tuple[Measured, ...] = ()
    counters: dict[str, float] = Field(default_factory=dict)  # the highest value of each
    logged: tuple[tuple[str, str], ...] = ()  # the source and text of each line that fits `log_line`
    files: Sha256 | None = None  # an archive of the folder that `keeps` names
    watches: bool = False  # the script calls `repro.watch`
    python: str | None = None
    packages: tuple[Package, ...] = ()
    added: tuple[str, ...] = ()  # those of them that the script's errors asked for
    commit: str | None = None
    notes: tuple[str, ...] = ()
    device_seen: str | None = None
    seed: int = 0
    runner: str = ""
    evicted: tuple[str, ...] = ()  # builds that the runner has lost since its last result
    setup_seconds: float = 0
    run_seconds: float = 0
    log: Sha256 | None = None
    whole_stdout: Sha256 | None = None  # where `stdout` is only an excerpt
    tensors: Sha256 | None = None
    coverage: Sha256 | None = None
    forked: bool = False
    heavy_modules: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()  # packages of which nothing was loaded
    overlaid: bool = False  # the commit's files were laid over a template
    patched_files: int = 0
    misfit: bool = False  # the patch does not apply

    @property
    def blobs(self) -> list[str]:
        pictures = (picture.blob for picture in self.pictures)
        return [
            blob for blob in (self.log, self.whole_stdout, self.tensors, self.coverage, self.files, *pictures) if blob
        ]


class Heartbeat(Model):
    """A runner's heartbeat: what it offers and what it is doing."""

    name: str
    host: str
    devices: dict[Device, str]  # the hardware behind each
    cuda_driver: str | None = None  # the newest CUDA version that the driver runs
    gpus: int = 1
    progress: Progress | None = None
    beat: int = 0
    builds: tuple[str, ...] = ()  # those that its cache held when it started; said only in its first beats
