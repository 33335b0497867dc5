"""A run in one file: enough to read it, and to repeat it on another machine."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from bot.model.finding import Finding
from bot.model.lookups import answer_type
from bot.model.target import Record
from bot.model.task import Task
from bot.reading.drafts import with_draft
from bot.reading.hub_models import uses_in
from bot.recipe import values
from bot.recipe.errors import BadInput
from bot.store import format_1
from bot.store.runs import Runs
from runners.cache.blobs import Blobs
from runners.contract import Environment, Model

FORMAT = 2
MANIFEST = "run.json"
MAX_MANIFEST_BYTES = 100 * 1000**2
PUBLIC_HOSTS = ("https://pypi.org", "https://files.pythonhosted.org")
MODEL_HUB = "the model hub (huggingface.co, or HF_ENDPOINT)"
CONDA_FORGE = "https://conda.anaconda.org/conda-forge/"


class Bundle(Model):
    format: int = FORMAT
    task: Task
    answers: dict[str, dict[str, Any]]
    records: list[Record]
    finding: Finding

    @classmethod
    def of(cls, runs: Runs, run_id: str) -> "Bundle":
        finding = runs.finding(run_id)
        if not finding:
            raise BadInput(f"The run {run_id} has not started yet.")
        answers = {
            key: answer.model_dump(mode="json", exclude_defaults=True) for key, answer in runs.answers(run_id).items()
        }
        return cls(
            task=runs.task(run_id), answers=answers, records=list(runs.records(run_id).values()), finding=finding
        )

    @classmethod
    def read(cls, source: Path | bytes) -> "Bundle":
        try:
            with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
                manifest = archive.open(MANIFEST).read(MAX_MANIFEST_BYTES + 1)
            if len(manifest) > MAX_MANIFEST_BYTES:
                raise BadInput(f"The bundle unpacks to more than {MAX_MANIFEST_BYTES // 1000**2} MB.")
            if (version := _Header.model_validate_json(manifest).format) > FORMAT:
                raise BadInput(f"The bundle has format {version}, and this reprobot reads {FORMAT}. Upgrade reprobot.")
            if version == 1:
                manifest = json.dumps(format_1.bundle(json.loads(manifest))).encode()
            bundle = cls.model_validate_json(manifest)
            bundle.typed_answers()
            for environment in bundle.environments():
                _check_plain(environment)
        except (zipfile.BadZipFile, KeyError, OSError, ValueError, TypeError, AttributeError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise BadInput(f"This is not a reprobot bundle, or it is damaged: {cause}") from None
        return bundle

    def pack(self, blobs: Blobs) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(MANIFEST, self.model_dump_json())
            for name in {record.result.log for record in self.records if record.result}:
                if log := blobs.get(name):
                    archive.writestr(f"logs/{name}.txt", log)
            for record in self.records:
                locates = record.target.override and record.target.override.locates
                if locates and record.result and (trace := blobs.get(record.result.files)):
                    archive.writestr(f"traces/{record.target.build}.zip", trace)
            for side in self.finding.shown.observed if self.finding.shown else ():
                for number, picture in enumerate(filter(None, map(blobs.get, side.pictures)), 1):
                    archive.writestr(f"pictures/{side.build}-{number}.png", picture)
        return packed.getvalue()

    def as_judged(self) -> "Bundle":
        """With the draft that its verdict rests on as its recipe, so that repeating it needs no language model."""
        draft = self.finding.draft
        task = self.task.model_copy(update={"recipe": with_draft(self.task.recipe, draft)})
        records = [each for each in self.records if each.round == (draft.round if draft else 0)]
        return self.model_copy(update={"task": task, "records": records})

    def typed_answers(self) -> dict[str, Model]:
        return {key: answer_type(key).model_validate(answer) for key, answer in self.answers.items()}

    def environments(self) -> list[Environment]:
        recorded = [record.environment for record in self.records]
        ran = [Environment(lock=record.result.packages) for record in self.records if record.result]
        return [*recorded, *ran, *(environment for _, environment in self.task.replays)]

    def reaches(self) -> list[str]:
        """All that a replay would fetch or open outside the sandbox, apart from PyPI and conda-forge."""
        task, recipe = self.task, self.as_judged().task.recipe
        places = [task.default_index, recipe.index, recipe.nightly_index, recipe.repo]
        places += [data.url or data.folder for data in recipe.data.values()]
        places += [spec.index or spec.interpreter for spec in recipe.environments.values()]
        if (
            recipe.models
            or uses_in(recipe.script or "")
            or any(environment.models for environment in self.environments())
        ):
            places.append(MODEL_HUB)
        for environment in self.environments():
            places += [*environment.indexes, environment.interpreter, getattr(environment.source, "repo", None)]
            places += [environment.layer.repo if environment.layer else None]
            places += [environment.own_index, *environment.links, *(each.own_index for each in environment.flavours)]
            substitutes = [flavour.wheel for flavour in environment.flavours]
            template = environment.template
            files = filter(
                None, (environment.wheel, template.wheel if template else None, *substitutes, *(environment.lock or ()))
            )
            places += [_origin(file.url) for file in files if file.url and not file.url.startswith(CONDA_FORGE)]
        for answer in self.typed_answers().values():
            builds = (
                *getattr(answer, "releases", ()),
                *getattr(answer, "nightlies", ()),
                *getattr(answer, "commits", ()),
            )
            wheels = [wheel for build in builds for wheel in build.wheels]
            places += [place for wheel in wheels for place in (_origin(wheel.file.url or ""), wheel.index)]
        return sorted({place for place in places if place and _origin(place) not in PUBLIC_HOSTS})


class _Header(Model):
    format: int


def _origin(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc}" if parts.netloc else address


def _check_plain(environment: Environment) -> None:
    """These become lines of a requirements file and arguments of uv, where an option could hide."""
    for line in (
        *environment.requires,
        *environment.optional,
        *environment.spared,
        *environment.constraints,
        *environment.prefers,
    ):
        values.requirement(line)
    for spec in environment.conda:
        values.conda_spec(spec)
    if environment.python:
        values.python_version(environment.python)
