"""Rules that `forgeline import` reports: what it changed or could not translate from Visual Studio."""

from forgeline.findings import Rule

UNTRANSLATED_SETTING = Rule(
    name="untranslated-setting",
    severity="warning",
    summary="A Visual Studio setting or build step has no counterpart in the generated CMakeLists.txt.",
    why="It may change what is built, and only someone who knows the project can say what it means on Linux.",
    fix="If it matters on Linux, add its equivalent to CMakeLists.txt.",
)

UNKNOWN_LIBRARY = Rule(
    name="unknown-library",
    severity="warning",
    summary="A project uses a library or folder that is neither part of it nor a known conda-forge package.",
    why=(
        "A Windows .lib file cannot be linked on Linux, and a folder on a Windows machine does not exist "
        "there."
    ),
    fix="Add the library to the recipe's host requirements and to CMakeLists.txt.",
)

MISSING_SOURCE = Rule(
    name="missing-source",
    severity="warning",
    summary="A project lists a source file that does not exist, even when upper and lower case are ignored.",
    why="CMake refuses a missing file, so it is left out. If the project needs it, linking will fail.",
    fix="Restore the file and import again, or remove it from the project.",
)

WINDOWS_HEADER = Rule(
    name="windows-header",
    severity="warning",
    summary="A source file includes a header that only Windows has, such as windows.h.",
    why="An import translates the build, not the code. This file will not compile on Linux.",
    fix="Put the #include and the code that needs it under #ifdef _WIN32.",
)

IMPORT_REPAIR = Rule(
    name="import-repair",
    severity="note",
    summary="The import changed something that would not have built on Linux.",
    why=(
        "Dropped GPU architectures, __declspec export macros, #include lines in the wrong case and bundled "
        "Windows ports of POSIX headers each have one correct fix. No source file is changed."
    ),
    fix="",
)
