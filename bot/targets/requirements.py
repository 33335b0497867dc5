"""What a runner must install for a candidate: its wheel or source, and dependencies of its own day."""

from bot.builds.model import MAIN, Wheel
from bot.builds.pythons import minor_of
from bot.builds.surroundings import choose_wheel, gpu_wheels, needs_plain_wheel, reported_cuda, surroundings
from bot.model.evidence import Evidence
from bot.model.lookups import PrivateTree, Runners
from bot.model.need import Done, Need, ProbeRequest
from bot.model.target import Candidate
from bot.reasons import Reason, quoted, reason
from bot.recipe.model import NamedEnvironment
from bot.targets.binaries import layer_of
from bot.targets.cells import held_versions
from bot.targets.pretrained import models_of
from runners.contract import Device, EarlyStopBounds, Environment, Flavour, Source
from runners.known import requirement_name


def request(
    evidence: Evidence,
    candidate: Candidate,
    runs: int,
    purpose: Reason,
    bounds: EarlyStopBounds | None = None,
    reference: str | None = None,
) -> Need[None] | None:
    """None once it has that many results, or where it cannot be had."""
    if len(evidence.results(candidate.target)) >= runs or why_unbuildable(evidence, candidate):
        return None
    return Need(None, probes=(ProbeRequest(candidate, runs, purpose, bounds, reference),))


def why_unbuildable(evidence: Evidence, candidate: Candidate) -> Reason | None:
    """Where that is known without a probe."""
    build = candidate.build
    if candidate.exact or evidence.records_of(candidate.target):
        return None
    if build.from_source and not build.problem:
        tree = evidence.answer(_tree(evidence, candidate)) if evidence.task.private else None
        return quoted(tree.problem if tree else None)
    if build.problem or not build.wheels:
        return quoted(build.problem) or reason("no_wheel")
    if _wheel(evidence, candidate):
        return None
    on_gpu = candidate.target.device == "cuda"
    return reason("no_wheel_for_gpu" if on_gpu else "no_wheel_for_python", python=candidate.python)


def environment_of(evidence: Evidence, candidate: Candidate) -> Need[None] | Done[Environment]:
    task, recipe, target, build = evidence.task, evidence.recipe, candidate.target, candidate.build
    models = models_of(evidence, target)
    if isinstance(models, Need):
        return models
    changes = {"models": models.value, **candidate.changes}
    if candidate.exact:
        return Done(candidate.exact.model_copy(update=changes))
    variant = recipe.variants[target.variant] if target.variant else None
    environment = surroundings(recipe, task.profile, build, target.device, variant, reported=candidate.reported)
    wheel = _wheel(evidence, candidate)
    own: dict[str, object]
    if wheel:
        own = {"wheel": wheel.file, "as_of": wheel.settled or wheel.uploaded, "package": wheel.file.name}
        own["layer"] = layer_of(task, build)
        own["own_index"] = _own_index(evidence, wheel)
        own["flavours"] = tuple(
            Flavour(wheel=each.file, cuda=cuda, own_index=_own_index(evidence, each))
            for each, cuda in (wheels_for_gpu(evidence, candidate) if target.device == "cuda" else ())
        )
    else:
        tree = evidence.ask(_tree(evidence, candidate)) if task.private else None
        if isinstance(tree, Need):
            return tree
        source = Source(
            repo=str(recipe.repo),
            commit=build.commit or build.label,
            build=recipe.build,
            ref=task.pull_request.ref if task.pull_request and candidate.base else None,
            base=candidate.base,
            archive=tree and tree.value.blob,
            budget=task.main_seconds if build.kind == "main" and MAIN not in recipe.versions else None,
            template=None if evidence.needs_own_wheel(target.build) else candidate.template,
            patch=task.patch.changes if task.patch and build.kind == "patch" else (),
        )
        own = {"source": source, "as_of": build.date}
    for_everything = wheel.index if wheel and not task.profile.from_own_index else None
    indexes = (candidate.named and candidate.named.index, for_everything, recipe.index, task.default_index)
    own["withheld"] = evidence.withheld
    if recipe.models:
        own["prefers"] = held_versions(evidence)
    own |= {"python": candidate.python, "indexes": tuple(dict.fromkeys(filter(None, indexes)))}
    if candidate.named:
        own["requires"] = _named_requirements(candidate.named, environment, wheel)
    return Done(environment.model_copy(update=own | changes))


def cuda_driver(evidence: Evidence, device: Device) -> str | None:
    offer = evidence.answer(Runners(device=device)) if device == "cuda" else None
    return offer.cuda_driver if offer else None


def _wheel(evidence: Evidence, candidate: Candidate) -> Wheel | None:
    device = candidate.target.device
    if device == "cuda":
        return next((wheel for wheel, _ in wheels_for_gpu(evidence, candidate)), None)
    plain = needs_plain_wheel(evidence.recipe, evidence.task.profile, device)
    return choose_wheel(candidate.build, minor_of(candidate.python) or 0, device, None, plain=plain)


def wheels_for_gpu(evidence: Evidence, candidate: Candidate) -> list[tuple[Wheel, str | None]]:
    recipe, profile, driver = evidence.recipe, evidence.task.profile, cuda_driver(evidence, "cuda")
    plain, minor = needs_plain_wheel(recipe, profile, "cuda"), minor_of(candidate.python) or 0
    return gpu_wheels(
        candidate.build, minor, driver, profile, plain=plain, reported=candidate.cuda or reported_cuda(recipe)
    )


def _own_index(evidence: Evidence, wheel: Wheel) -> str | None:
    return wheel.index if evidence.task.profile.from_own_index else None


def _tree(evidence: Evidence, candidate: Candidate) -> PrivateTree:
    commit = candidate.build.commit or candidate.build.label
    return PrivateTree(repo=str(evidence.recipe.repo), commit=commit, base=candidate.base)


def _named_requirements(spec: NamedEnvironment, usual: Environment, wheel: Wheel | None) -> tuple[str, ...]:
    own = [line for line in spec.requires if not wheel or requirement_name(line) != wheel.file.name]
    names = set(map(requirement_name, own))
    return (*(line for line in usual.requires if requirement_name(line) not in names), *own)
