"""From an item's settings to its options, for cl and for nvcc."""

import re
from dataclasses import replace
from pathlib import PureWindowsPath

from forgeline import nvcc
from forgeline.cuda import Arch, fit_archs, parse_archs, to_cudaarchs
from forgeline.errors import InputError
from forgeline.vsimport.cmake_model import Language
from forgeline.vsimport.msbuild import Item, Settings
from forgeline.vsimport.msbuild.command_lines import nvcc_arguments, split_command
from forgeline.vsimport.outcomes import Subject
from forgeline.vsimport.translate import settings_table
from forgeline.vsimport.translate.compile_options import Options
from forgeline.vsimport.translate.context import Context

_MODULE_FORMATS = ("ptx", "cubin", "fatbin", "optix-ir")
_CMAKE_DECIDES = frozenset(
    """compile x machine m64 no-align-double compiler-bindir output-directory keep keep-dir save-temps verbose
    dryrun clean-targets resource-usage use-local-env cl-version generate-dependencies dependency-output
    generate-dependencies-with-compile library-path shared lib""".split()  # noqa: SIM905
)


def options_of(item: Item, context: Context) -> Options:
    options = Options(context, _language(item))
    if item.is_a("ClCompile"):
        _read_cl(item.metadata, options)
    elif item.is_a("CudaCompile"):
        _read_cuda(item, options)
    else:
        words = nvcc_arguments(item, context.configuration.folder) or []
        command = context.ledger.of(item.metadata["Command"])
        replace(command, value="").translated("CMake runs nvcc")
        _read_nvcc_line(words, command, options, as_parts=True)
    for name in ("IncludePath", "ExternalIncludePath"):
        for subject in context.ledger.each(context.configuration.properties[name]):
            options.include(subject.value, subject)
    return options


def _language(item: Item) -> Language:
    if not item.is_a("ClCompile"):
        return "CUDA"
    switches = re.findall(r"(?<!\S)[/-]T([CP])(?!\S)", item.metadata["AdditionalOptions"].text)
    chosen = {"compileasc": "C", "compileascpp": "P"}.get(item.metadata["CompileAs"].text.lower())
    by_name = "C" if item.identity.lower().endswith(".c") else "P"
    return "C" if (switches or [chosen or by_name])[-1] == "C" else "CXX"


def _read_cl(settings: Settings, options: Options) -> None:
    ledger = options.context.ledger
    for name, take in (
        ("AdditionalIncludeDirectories", options.include),
        ("PreprocessorDefinitions", options.define),
        ("UndefinePreprocessorDefinitions", options.undefine),
        ("ForcedIncludeFiles", options.force_include),
    ):
        for subject in ledger.each(settings[name]):
            take(subject.value, subject)
    for subject, words in settings_table.switches("ClCompile", settings, ledger):
        options.host_switches(words, subject, as_parts=False)
    free = ledger.of(settings["AdditionalOptions"])
    options.host_switches(
        split_command(free.value, options.context.configuration.folder), free, as_parts=True
    )


def _read_cuda(item: Item, options: Options) -> None:
    settings, context = item.metadata, options.context
    ledger, folder = context.ledger, context.configuration.folder
    host = context.configuration.tool("ClCompile")
    for own, switch, hosts, take in (
        ("Include", "UseHostInclude", "AdditionalIncludeDirectories", options.include),
        ("Defines", "UseHostDefines", "PreprocessorDefinitions", options.define),
    ):
        inherits = not settings.is_false(switch)
        ledger.of(settings[switch]).translated(
            f"nvcc {'gets' if inherits else 'does not get'} the host's {hosts}"
        )
        for subject in (*ledger.each(settings[own]), *(ledger.each(host[hosts]) if inherits else ())):
            take(subject.value, subject)
    if standard := re.fullmatch(r"stdcpp(17|20)", host["LanguageStandard"].text):
        options.standard(f"c++{standard[1]}", ledger.of(host["LanguageStandard"]))
    for subject, words in settings_table.switches("CudaCompile", settings, ledger):
        _read_nvcc_line(words, subject, options, as_parts=False)
    free = ledger.of(settings["AdditionalOptions"])
    _read_nvcc_line(split_command(free.value, folder), free, options, as_parts=True)
    free = ledger.of(settings["AdditionalCompilerOptions"])
    options.host_switches(split_command(free.value.replace(",", " "), folder), free, as_parts=True)
    _read_code_generation(item, options)
    output = ledger.of(settings["CompileOut"])
    if output.value:
        _take_output(output.value, output, options)


def _read_code_generation(item: Item, options: Options) -> None:
    ledger = options.context.ledger
    subject = ledger.of(item.metadata["CodeGeneration"])
    with_ptx = not item.metadata.is_false("EnableVirtualArchInFatbin")
    ledger.of(item.metadata["EnableVirtualArchInFatbin"]).translated("decides whether PTX is embedded")
    if subject.place is None:
        if options.archs:
            return
        subject = ledger.at(
            options.context.configuration.place, "CodeGeneration", f"{subject.value} (the default)"
        )
    text = item.metadata["CodeGeneration"].text
    try:
        archs = parse_archs(
            text if with_ptx else re.sub(r"compute_\w+\s*,", "", text), options.context.toolkits[0]
        )
    except InputError as error:
        subject.needs_person(error.message)
    else:
        _take_archs(archs, subject, options)


def _take_archs(archs: tuple[Arch, ...], subject: Subject, options: Options) -> None:
    options.archs.update(archs)
    if archs:
        subject.translated("CUDA_ARCHITECTURES")
    for toolkit in options.context.toolkits:
        if refused := sorted({arch.sass for arch in archs if not toolkit.supports(arch)}):
            fitted = to_cudaarchs(fit_archs(archs, toolkit))
            subject.repaired(f"{toolkit} lacks {', '.join(map(str, refused))}, so it builds {fitted}")


def _take_output(text: str, subject: Subject, options: Options) -> None:
    name = PureWindowsPath(text).name
    if name.lower().endswith((".obj", ".o")):
        options.output = ""
        subject.dropped("CMake names the object files")
    else:
        options.output = name
        subject.translated("the name of the installed file")


def _read_nvcc_line(words: list[str], whole: Subject, options: Options, *, as_parts: bool) -> None:
    def subject_of(flags: list[nvcc.Flag]) -> Subject:
        text = " ".join(word for flag in flags for word in flag.words)
        return whole.part(text, found_by=flags[0].words[-1]) if as_parts else whole

    flags = nvcc.parse(words)
    for flag in flags:
        if not flag.is_codegen:
            _take_flag(flag, subject_of([flag]), options)
    if codegen := [flag for flag in flags if flag.is_codegen]:
        archs = nvcc.archs_of(codegen, options.context.toolkits[0])
        _take_archs(archs, subject_of(codegen), options)
        if not archs:
            subject_of(codegen).repaired(
                "a package cannot know its GPU, so it builds for the toolkit's usual ones"
            )


def _take_flag(flag: nvcc.Flag, subject: Subject, options: Options) -> None:
    value = flag.value or ""
    takers = {
        "define-macro": options.define,
        "undefine-macro": options.undefine,
        "include-path": options.include,
        "system-include": options.include,
        "pre-include": options.force_include,
        "std": options.standard,
    }
    match flag.name:
        case name if name in takers:
            for part in re.findall(r'(?:"[^"]*"|\([^)]*\)|\\,|[^,])+', value):
                takers[name](part.replace("\\,", ","), subject)
        case "compiler-options":
            words = split_command(value.replace(",", " "), options.context.configuration.folder)
            options.host_switches(words, subject, as_parts=subject.value.startswith("-"))
        case "output-file":
            _take_output(value, subject, options)
        case "library" | "linker-options":
            subject.dropped("it has no effect on a compilation; the Link settings count")
        case name if name in _CMAKE_DECIDES:
            subject.dropped("CMake chooses the host compiler, the files and the messages")
        case None if not flag.words[0].startswith("-") and PureWindowsPath(flag.words[0]).suffix:
            pass  # the file to compile
        case _:
            _take_mode(flag, subject, options)


def _take_mode(flag: nvcc.Flag, subject: Subject, options: Options) -> None:
    """The flags that CMake has a property for."""
    match flag.name:
        case "relocatable-device-code" | "device-c":
            options.relocatable = flag.value != "false"
            subject.translated("CUDA_SEPARABLE_COMPILATION")
        case "dlink-time-opt":
            options.link_time = True
            subject.translated("INTERPROCEDURAL_OPTIMIZATION")
        case "cudart" if flag.value in ("none", "shared", "static"):
            options.runtime = flag.value.title() if subject.place else ""
            subject.translated("CUDA_RUNTIME_LIBRARY")
        case name if name in _MODULE_FORMATS:
            options.module_format = name
            subject.translated(f"compiled to {name} and installed as a file of its own")
        case "optimize" | "debug":
            subject.translated("follows CMake's build type")
        case "cuda" | "preprocess" | "gpu" | "options-file":
            subject.needs_person("CMake compiles the file to an object, without this option")
        case _:
            _pass_on(flag, subject, options)


def _pass_on(flag: nvcc.Flag, subject: Subject, options: Options) -> None:
    """Each toolkit gets the flag as it takes it, if it does."""
    reviews = {toolkit: nvcc.review([flag], toolkit) for toolkit in options.context.toolkits}
    takers: dict[str, list[str]] = {}
    for toolkit, review in reviews.items():
        for corrected in review.flags:
            one_word = nvcc.Flag.of(corrected.name, corrected.value) if corrected.name else corrected
            takers.setdefault(one_word.words[0], []).append(str(toolkit.version))
    for word, releases in takers.items():
        tests = ",".join(f"$<STREQUAL:${{CUDA_RELEASE}},{release}>" for release in releases)
        options.flag(word, subject, "" if len(releases) == len(reviews) else f"$<OR:{tests}>")
    faults = [
        finding for review in reviews.values() for finding in review.findings if finding.severity != "note"
    ]
    if faults and takers:
        subject.repaired(f"{faults[0].message}; passed as {' '.join(takers)} to the toolkits that take it")
    elif faults and flag.option:
        subject.dropped(f"{faults[0].message}. {faults[0].fix}")
    elif faults:
        subject.needs_person(faults[0].message)
