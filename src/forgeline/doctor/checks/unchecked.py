"""Say what could not be checked."""

from collections.abc import Iterator

from forgeline.doctor.context import DoctorContext
from forgeline.findings import Finding
from forgeline.rules.doctor import NOT_CHECKED
from forgeline.util.text import join_words

_GPU_WHEELS = ("torch", "tensorflow", "jax", "cupy", "nvidia", "onnxruntime")


def gpu_code(context: DoctorContext) -> Iterator[Finding]:
    examination, machine = context.examination, context.host.machines[0]
    if machine.cuda and not machine.gpu and examination.gpu_packages:
        yield NOT_CHECKED.finding("the machine names no GPU", fix="Add one to --machine, as in gpu=A100.")
    elif machine.gpu:
        judged = examination.verdicts[machine].keys()
        names = examination.outermost(examination.gpu_packages)
        if unknown := [name for name in names if judged.isdisjoint(examination.dependencies(name))]:
            message = f"no GPU code was found in {join_words(unknown)}\nIt may be compiled at run time."
            yield NOT_CHECKED.finding(message, fix="")


def plug_ins(context: DoctorContext) -> Iterator[Finding]:
    environment = context.environment
    if names := [n for n in environment.requested if environment.loaded[n].environment.loading.without_host]:
        message = f"plug-ins of {join_words(names)} take symbols from a program that is not installed"
        yield NOT_CHECKED.finding(message, fix="")


def pip_packages(context: DoctorContext) -> Iterator[Finding]:
    prefix = context.environment.prefix
    owned = {path for package in context.environment.packages.values() for path in package.files}
    names = {
        path.parent.name.partition("-")[0]
        for path in prefix.glob("lib/python*/site-packages/*.dist-info/RECORD")
        if path.resolve().is_relative_to(prefix) and str(path.resolve().relative_to(prefix)) not in owned
    }
    if names:
        listed = join_words(sorted(names, key=lambda name: (not name.lower().startswith(_GPU_WHEELS), name)))
        yield NOT_CHECKED.finding(f"what pip installed was not read: {listed}", fix="")


def channels(context: DoctorContext) -> Iterator[Finding]:
    if failure := context.advisor.failure:
        yield NOT_CHECKED.finding(
            f"the channels were not searched for better builds\nCause: {failure}.", fix=""
        )
