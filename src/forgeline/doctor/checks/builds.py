"""Check for builds that run, but are not the ones that the user would want."""

from collections.abc import Iterator
from dataclasses import replace

from forgeline.doctor.context import DoctorContext
from forgeline.doctor.replacements import Replacements, install_argument
from forgeline.findings import Finding
from forgeline.model.flavors import is_cuda_build, is_placeholder, says_cuda
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name
from forgeline.picks.gpu_builds import specs_forcing_cpu, suits
from forgeline.rules.doctor import NOT_CHECKED
from forgeline.rules.picks import CPU_BUILD_FORCED, CPU_BUILD_ON_GPU, PLACEHOLDER_BUILD
from forgeline.util.text import join_words

_BUILDS_TRIED = 16


def cpu_build_on_gpu(context: DoctorContext) -> Iterator[Finding]:
    examination, advisor, machine = context.examination, context.advisor, context.host.machines[0]
    wanted = dict.fromkeys((*context.environment.requested, *examination.cpu_builds))
    others = [name for name in wanted if not is_cuda_build(context.environment.records[name])]
    if not machine.cuda or not others:
        return
    found = advisor.ask(lambda search: _gpu_versions(context, search, others))
    if found is None:
        yield from (_cpu_build(context, name) for name in examination.outermost(examination.cpu_builds))
        return
    # Moving a mere dependency to another version is the user's decision.
    elsewhere = [
        name
        for name, versions in found.items()
        if context.environment.records[name].version not in versions
        and not (name in context.environment.requested or examination.forcing_cpu(name))
    ]
    outermost = examination.outermost(list(found))
    yield from (_cpu_build(context, name) for name in outermost if name not in elsewhere)
    if names := [name for name in outermost if name in elsewhere]:
        yield CPU_BUILD_ON_GPU.finding(
            f"some dependencies are CPU builds: {join_words(names)}\nOnly other versions have GPU builds.",
            fix="To get one, ask for that package by name, and run doctor again.",
            severity="note",
        )


def _cpu_build(context: DoctorContext, name: str) -> Finding:
    examination, advisor = context.examination, context.advisor
    label, forcing = f"{name} is a CPU build", examination.forcing_cpu(name)
    fix = advisor.fix("Install the GPU build", [name], "gpu")
    removable = [other for other in map(spec_name, forcing) if other not in examination.dependencies(name)]
    if not fix and removable:
        fix = advisor.fix(f"If you can do without {join_words(removable)}", [name], "gpu", remove=removable)
    if not (fix or advisor.failure):  # then those specs are not to blame, or not alone
        forcing = _blocking_specs(context, name)
    if forcing:
        return CPU_BUILD_FORCED.finding(
            f"{label}, because of {join_words(forcing)}",
            fix=fix or _separate_environment_fix(context, name, forcing),
        )
    if fix:
        return CPU_BUILD_ON_GPU.finding(f"{label}, and a GPU build would work", fix=fix)
    if advisor.failure:
        return NOT_CHECKED.finding(f"{label}; no GPU build was looked for", fix="")
    return CPU_BUILD_ON_GPU.finding(f"{label}; no GPU build that works was found", fix="", severity="note")


def placeholder_build(context: DoctorContext) -> Iterator[Finding]:
    environment = context.environment
    for name, record in environment.records.items():
        is_empty = is_placeholder(record) and not environment.packages[name].binaries
        if is_empty and "external" not in environment.requested.get(name, ""):
            fix = context.advisor.fix("Unless the system has it, install a real build", [name], "same")
            yield PLACEHOLDER_BUILD.finding(f"{record} is an empty placeholder", fix=fix or None)


def _gpu_versions(context: DoctorContext, search: Replacements, names: list[str]) -> dict[str, set[str]]:
    """The versions that have GPU builds, for each of the packages that has any.

    Left out are dependencies that nothing forces and whose makers put the GPU builds last, as Arrow's do.
    """
    environment, examination = context.environment, context.examination
    published = search.published(names)
    found = {}
    for name in names:
        builds = [build for build in published if build.name == name]
        is_labelled = name in examination.cpu_builds
        gpu = [build for build in builds if is_cuda_build(build)]
        if not is_labelled:  # then only a sibling shows that it is a CPU build
            gpu = [b for b in gpu if says_cuda(b.build) and b.version == environment.records[name].version]
        is_put_last = all(build.track_features for build in gpu) and not all(b.track_features for b in builds)
        if gpu and (name in environment.requested or not is_put_last or examination.forcing_cpu(name)):
            found[name] = {build.version for build in gpu}
    return found


def _blocking_specs(context: DoctorContext, name: str) -> list[str]:
    """The requested specs that rule out the GPU builds by conflicting with them."""
    machine, record = context.host.machines[0], context.environment.records[name]

    def blocking(search: Replacements) -> list[str]:
        others = tuple(spec for spec in search.query.specs if spec_name(spec) != name)
        return specs_forcing_cpu(replace(search.query, specs=others), machine, record, search.builds(name))

    return context.advisor.ask(blocking) or []


def _separate_environment_fix(context: DoctorContext, name: str, forcing: list[str]) -> str | None:
    """Name a GPU build that the machine could install without the rest of the environment."""
    machine = context.host.machines[0]

    def alone(search: Replacements) -> list[PackageRecord]:
        suitable = [build for build in search.builds(name) if suits(build, machine)]
        return replace(search.query, specs=()).installable(suitable[:_BUILDS_TRIED], machine)

    if not (builds := context.advisor.ask(alone)):
        return None
    spec = install_argument(builds[0])
    return f"Loosen or drop {join_words(forcing)}, or install {spec} in an environment of its own."
