"""A repository's `.github/repro.yml`: defaults for any recipe field, and the bot's own options."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bot.recipe import values
from bot.recipe.model import Fields, Written, described

SETTINGS_PATH = ".github/repro.yml"
Role = Literal["read", "triage", "write", "maintain", "admin"]
VerdictKind = Literal["regression", "always_fails", "fixed", "changed", "inconclusive", "not_reproduced"]
Paths = Annotated[tuple[Annotated[str, Field(pattern=r"^[\w.][\w./ -]*$")], ...], BeforeValidator(values.words)]
OPENED = "opened"


def _trigger(value: Any) -> Any:
    """YAML's words for yes and no are not taken for the names of labels."""
    word = str(value).strip().lower()
    if word in ("true", "yes", "on"):
        raise ValueError(f"it must be `{OPENED}`, or the name of a label")
    return None if word in ("", "false", "no", "off") else OPENED if word == OPENED else value


def bot_name(login: str) -> str:
    return login.lower().removeprefix("@").removesuffix("[bot]")


class TriageBudget(Written):
    """For an issue's script that nobody has approved."""

    probes: int = Field(40, ge=1)
    minutes: float = Field(20, gt=0)
    issues_per_person: int = Field(3, ge=1, description="In 24 hours.")
    main: bool = Field(False, description="Whether main may be built from source for it.")


class Settings(Fields):
    """A repository's settings for reprobot."""

    min_role: Annotated[Role, BeforeValidator(lambda role: str(role).lower())] = described(
        "triage", "The least role that may start runs.", "min_role: write"
    )
    labels: dict[VerdictKind, Annotated[str, Field(max_length=50)] | None] = described(
        {}, "The label for a verdict; empty for none.", 'labels:\n  regression: "module: regression"'
    )
    stage_labels: dict[str, Annotated[str, Field(max_length=50)]] = described(
        {}, "The label for a compiler's back end or subsystem.", 'stage_labels:\n  inductor: "module: inductor"'
    )
    auto_bisect: bool = described(False, "Bisect every regression that is found.", "auto_bisect: true")
    auto_minimize: bool = described(False, "Shrink the script of every bug that is found.", "auto_minimize: true")
    check_label: str = described("repro", "The label that starts a pull request's check.", "check_label: repro")
    suites: dict[values.Name, Paths] = described(
        {"default": (".github/repro",)},
        "Recipe files and folders, by suite. The bare label runs `default`.",
        "suites:\n  default: [.github/repro]\n  gpu: [.github/repro-gpu/resnet.yaml]",
    )
    watch: Annotated[tuple[values.Name, ...], BeforeValidator(values.words)] = described(
        (), "Suites to run on each new nightly.", "watch: [default]"
    )
    accuracy: Fields | None = described(
        None,
        "The accuracy suite, for labelled pull requests and for each new nightly.",
        "accuracy:\n  models: [timm/resnet18.a1_in1k]\n  modes: [eager, compile]",
    )
    auto_triage: Annotated[Annotated[str, Field(max_length=50)] | None, BeforeValidator(_trigger)] = described(
        None, "Start with no command: `opened` for each new issue, or a label's name.", "auto_triage: opened"
    )
    triage_budget: TriageBudget = described(
        TriageBudget(), "For a script that nobody has approved.", "triage_budget: {probes: 40, minutes: 20}"
    )
    verify_on_close: bool = described(
        False, "When an issue is closed as completed, run it on main.", "verify_on_close: true"
    )
    draft_private: bool = described(
        False, "Let a private repository's reports go to the operator's language model.", "draft_private: true"
    )
    allowed_bots: Annotated[tuple[Annotated[str, AfterValidator(bot_name)], ...], BeforeValidator(values.words)] = (
        described((), "Bots that may give commands.", "allowed_bots: [my-triage-app]")
    )

    @model_validator(mode="after")
    def _starts_nothing_by_itself(self) -> Self:
        if any(map(self.triages_on, self.verdict_labels.values())):
            raise ValueError("`auto_triage` cannot be the label of a verdict, since each run would start another")
        return self

    @model_validator(mode="after")
    def _has_its_models_in_the_suite(self) -> Self:
        if self.models or (self.accuracy and not self.accuracy.models):
            raise ValueError("the suite's `models` must stand under `accuracy`")
        return self

    @property
    def accuracy_fields(self) -> dict[str, Any]:
        return self.accuracy.model_dump(mode="json", exclude_unset=True) if self.accuracy else {}

    @property
    def verdict_labels(self) -> dict[str, str]:
        usual = {kind: f"repro: {kind.replace('_', ' ')}" for kind in get_args(VerdictKind)}
        return {kind: label for kind, label in (usual | self.labels).items() if label}

    @property
    def labelling(self) -> dict[str, dict[str, str]]:
        """What a post must know of them."""
        return {"labels": self.verdict_labels, "stage_labels": self.stage_labels}

    def triages_on(self, label: str) -> bool:
        return self.auto_triage not in (None, OPENED) and label.lower() == str(self.auto_triage).lower()

    @property
    def defaults(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(Fields.model_fields), exclude_unset=True)
