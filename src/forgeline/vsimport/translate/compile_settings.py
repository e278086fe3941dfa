"""Read an item's ClCompile or CudaCompile settings, or its nvcc command line, into compile options."""

import re
from dataclasses import replace
from pathlib import PureWindowsPath

from forgeline import nvcc
from forgeline.cuda import Arch, fit_archs, parse_archs, to_cudaarchs
from forgeline.errors import InputError
from forgeline.vsimport.cmake_model import CMakeLanguage
from forgeline.vsimport.msbuild import VsItem, VsSettings
from forgeline.vsimport.msbuild.command_lines import nvcc_arguments, split_command
from forgeline.vsimport.outcomes import TrackedSetting
from forgeline.vsimport.translate import settings_table
from forgeline.vsimport.translate.compile_options import OptionCollector
from forgeline.vsimport.translate.context import TranslationContext

_MODULE_FORMATS = ("ptx", "cubin", "fatbin", "optix-ir")
_CMAKE_DECIDES = frozenset(
    """compile x machine m64 no-align-double compiler-bindir output-directory keep keep-dir save-temps verbose
    dryrun clean-targets resource-usage use-local-env cl-version generate-dependencies dependency-output
    generate-dependencies-with-compile library-path shared lib""".split()  # noqa: SIM905
)


def read_compile_settings(item: VsItem, context: TranslationContext) -> OptionCollector:
    options = OptionCollector(context, _language(item))
    if item.is_a("ClCompile"):
        _read_cl(item.metadata, options)
    elif item.is_a("CudaCompile"):
        _read_cuda(item, options)
    else:
        words = nvcc_arguments(item, context.configuration.folder) or []
        command = context.log.track(item.metadata["Command"])
        replace(command, value="").mark_translated("CMake runs nvcc")
        _read_nvcc_line(words, command, options, as_parts=True)
    for name in ("IncludePath", "ExternalIncludePath"):
        for setting in context.log.track_entries(context.configuration.properties[name]):
            options.add_include(setting.value, setting)
    return options


def _language(item: VsItem) -> CMakeLanguage:
    if not item.is_a("ClCompile"):
        return "CUDA"
    switches = re.findall(r"(?<!\S)[/-]T([CP])(?!\S)", item.metadata["AdditionalOptions"].text)
    chosen = {"compileasc": "C", "compileascpp": "P"}.get(item.metadata["CompileAs"].text.lower())
    by_name = "C" if item.identity.lower().endswith(".c") else "P"
    return "C" if (switches or [chosen or by_name])[-1] == "C" else "CXX"


def _read_cl(settings: VsSettings, options: OptionCollector) -> None:
    log = options.context.log
    for name, add in (
        ("AdditionalIncludeDirectories", options.add_include),
        ("PreprocessorDefinitions", options.define),
        ("UndefinePreprocessorDefinitions", options.undefine),
        ("ForcedIncludeFiles", options.force_include),
    ):
        for setting in log.track_entries(settings[name]):
            add(setting.value, setting)
    for setting, words in settings_table.read_switches("ClCompile", settings, log):
        options.add_host_switches(words, setting, as_parts=False)
    free_text = log.track(settings["AdditionalOptions"])
    options.add_host_switches(
        split_command(free_text.value, options.context.configuration.folder), free_text, as_parts=True
    )


def _read_cuda(item: VsItem, options: OptionCollector) -> None:
    settings, context = item.metadata, options.context
    log, folder = context.log, context.configuration.folder
    host = context.configuration.tool("ClCompile")
    for own, switch, host_name, add in (
        ("Include", "UseHostInclude", "AdditionalIncludeDirectories", options.add_include),
        ("Defines", "UseHostDefines", "PreprocessorDefinitions", options.define),
    ):
        inherits = not settings.is_false(switch)
        log.track(settings[switch]).mark_translated(
            f"nvcc {'gets' if inherits else 'does not get'} the host's {host_name}"
        )
        for setting in (
            *log.track_entries(settings[own]),
            *(log.track_entries(host[host_name]) if inherits else ()),
        ):
            add(setting.value, setting)
    if standard := re.fullmatch(r"stdcpp(17|20)", host["LanguageStandard"].text):
        options.set_standard(f"c++{standard[1]}", log.track(host["LanguageStandard"]))
    for setting, words in settings_table.read_switches("CudaCompile", settings, log):
        _read_nvcc_line(words, setting, options, as_parts=False)
    free_text = log.track(settings["AdditionalOptions"])
    _read_nvcc_line(split_command(free_text.value, folder), free_text, options, as_parts=True)
    free_text = log.track(settings["AdditionalCompilerOptions"])
    options.add_host_switches(
        split_command(free_text.value.replace(",", " "), folder), free_text, as_parts=True
    )
    _read_code_generation(item, options)
    output = log.track(settings["CompileOut"])
    if output.value:
        _set_output(output.value, output, options)


def _read_code_generation(item: VsItem, options: OptionCollector) -> None:
    log = options.context.log
    setting = log.track(item.metadata["CodeGeneration"])
    with_ptx = not item.metadata.is_false("EnableVirtualArchInFatbin")
    log.track(item.metadata["EnableVirtualArchInFatbin"]).mark_translated("decides whether PTX is embedded")
    if setting.location is None:
        if options.archs:
            return
        setting = log.track_at(
            options.context.configuration.location, "CodeGeneration", f"{setting.value} (the default)"
        )
    text = item.metadata["CodeGeneration"].text
    try:
        archs = parse_archs(
            text if with_ptx else re.sub(r"compute_\w+\s*,", "", text), options.context.toolkits[0]
        )
    except InputError as error:
        setting.mark_needs_person(error.message)
    else:
        _add_archs(archs, setting, options)


def _add_archs(archs: tuple[Arch, ...], setting: TrackedSetting, options: OptionCollector) -> None:
    options.archs.update(archs)
    if archs:
        setting.mark_translated("CUDA_ARCHITECTURES")
    for toolkit in options.context.toolkits:
        if unsupported := sorted({arch.sass for arch in archs if not toolkit.supports(arch)}):
            fitted = to_cudaarchs(fit_archs(archs, toolkit))
            setting.mark_repaired(
                f"{toolkit} lacks {', '.join(map(str, unsupported))}, so it builds {fitted}"
            )


def _set_output(text: str, setting: TrackedSetting, options: OptionCollector) -> None:
    name = PureWindowsPath(text).name
    if name.lower().endswith((".obj", ".o")):
        options.output = ""
        setting.mark_dropped("CMake names the object files")
    else:
        options.output = name
        setting.mark_translated("the name of the installed file")


def _read_nvcc_line(
    words: list[str], whole: TrackedSetting, options: OptionCollector, *, as_parts: bool
) -> None:
    def track_flags(flags: list[nvcc.Flag]) -> TrackedSetting:
        text = " ".join(word for flag in flags for word in flag.words)
        return whole.part(text, written_as=flags[0].words[-1]) if as_parts else whole

    flags = nvcc.parse(words)
    for flag in flags:
        if not flag.is_codegen:
            _translate_flag(flag, track_flags([flag]), options)
    if codegen := [flag for flag in flags if flag.is_codegen]:
        archs = nvcc.requested_archs(codegen, options.context.toolkits[0])
        _add_archs(archs, track_flags(codegen), options)
        if not archs:
            track_flags(codegen).mark_repaired(
                "the target GPU is unknown, so it builds the toolkit's default architectures"
            )


def _translate_flag(flag: nvcc.Flag, setting: TrackedSetting, options: OptionCollector) -> None:
    value = flag.value or ""
    handlers = {
        "define-macro": options.define,
        "undefine-macro": options.undefine,
        "include-path": options.add_include,
        "system-include": options.add_include,
        "pre-include": options.force_include,
        "std": options.set_standard,
    }
    match flag.name:
        case name if name in handlers:
            for part in re.findall(r'(?:"[^"]*"|\([^)]*\)|\\,|[^,])+', value):
                handlers[name](part.replace("\\,", ","), setting)
        case "compiler-options":
            words = split_command(value.replace(",", " "), options.context.configuration.folder)
            options.add_host_switches(words, setting, as_parts=setting.value.startswith("-"))
        case "output-file":
            _set_output(value, setting, options)
        case "library" | "linker-options":
            setting.mark_dropped("it has no effect on a compilation; the Link settings count")
        case name if name in _CMAKE_DECIDES:
            setting.mark_dropped("CMake chooses the host compiler, the files and the messages")
        case None if not flag.words[0].startswith("-") and PureWindowsPath(flag.words[0]).suffix:
            pass  # the file to compile
        case _:
            _translate_property_flag(flag, setting, options)


def _translate_property_flag(flag: nvcc.Flag, setting: TrackedSetting, options: OptionCollector) -> None:
    """Translate a flag that CMake has a property for, and pass any other through."""
    match flag.name:
        case "relocatable-device-code" | "device-c":
            options.relocatable = flag.value != "false"
            setting.mark_translated("CUDA_SEPARABLE_COMPILATION")
        case "dlink-time-opt":
            options.link_time = True
            setting.mark_translated("INTERPROCEDURAL_OPTIMIZATION")
        case "cudart" if flag.value in ("none", "shared", "static"):
            options.runtime = flag.value.title() if setting.location else ""
            setting.mark_translated("CUDA_RUNTIME_LIBRARY")
        case name if name in _MODULE_FORMATS:
            options.module_format = name
            setting.mark_translated(f"compiled to {name} and installed as a file of its own")
        case "optimize" | "debug":
            setting.mark_translated("follows CMake's build type")
        case "cuda" | "preprocess" | "gpu" | "options-file":
            setting.mark_needs_person("CMake compiles the file to an object, without this option")
        case _:
            _pass_flag_through(flag, setting, options)


def _pass_flag_through(flag: nvcc.Flag, setting: TrackedSetting, options: OptionCollector) -> None:
    """Pass a flag to the toolkits that accept it, in the spelling that each needs."""
    reviews = {toolkit: nvcc.validate([flag], toolkit) for toolkit in options.context.toolkits}
    spellings: dict[str, list[str]] = {}
    for toolkit, review in reviews.items():
        for corrected in review.flags:
            one_word = nvcc.Flag.of(corrected.name, corrected.value) if corrected.name else corrected
            spellings.setdefault(one_word.words[0], []).append(str(toolkit.version))
    for word, releases in spellings.items():
        tests = ",".join(f"$<STREQUAL:${{CUDA_RELEASE}},{release}>" for release in releases)
        options.add_flag(word, setting, "" if len(releases) == len(reviews) else f"$<OR:{tests}>")
    problems = [
        finding for review in reviews.values() for finding in review.findings if finding.severity != "note"
    ]
    if problems and spellings:
        setting.mark_repaired(
            f"{problems[0].message}; passed as {' '.join(spellings)} to the toolkits that take it"
        )
    elif problems and flag.option:
        setting.mark_dropped(f"{problems[0].message}. {problems[0].fix}")
    elif problems:
        setting.mark_needs_person(problems[0].message)
