"""A repository's `.github/repro.yml`: defaults for any recipe field, and the bot's own options."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from bot.recipe import values
from bot.recipe.model import Fields, described

SETTINGS_PATH = ".github/repro.yml"
Role = Literal["read", "triage", "write", "maintain", "admin"]
VerdictKind = Literal["regression", "always_fails", "fixed", "changed", "inconclusive", "not_reproduced"]
Paths = Annotated[tuple[Annotated[str, Field(pattern=r"^[\w.][\w./ -]*$")], ...], BeforeValidator(values.words)]


class Settings(Fields):
    """A repository's settings for reprobot."""

    min_role: Annotated[Role, BeforeValidator(lambda role: str(role).lower())] = described(
        "triage", "The least role that may start runs.", "min_role: write"
    )
    labels: dict[VerdictKind, Annotated[str, Field(max_length=50)] | None] = described(
        {}, "The label for a verdict; empty for none.", 'labels:\n  regression: "module: regression"'
    )
    auto_bisect: bool = described(False, "Bisect every regression that is found.", "auto_bisect: true")
    check_label: str = described("repro", "The label that starts a pull request's check.", "check_label: repro")
    suites: dict[values.Name, Paths] = described(
        {"default": (".github/repro",)},
        "Recipe files and folders, by suite. The bare label runs `default`.",
        "suites:\n  default: [.github/repro]\n  gpu: [.github/repro-gpu/resnet.yaml]",
    )
    watch: Annotated[tuple[values.Name, ...], BeforeValidator(values.words)] = described(
        (), "Suites to run on each new nightly.", "watch: [default]"
    )

    @property
    def defaults(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(Fields.model_fields), exclude_unset=True)

    def label(self, kind: VerdictKind) -> str | None:
        return self.labels.get(kind, f"repro: {kind.replace('_', ' ')}") or None
