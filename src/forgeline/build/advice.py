"""What to do about the failures that maintainers meet most often."""

import re

_ADVICE = {
    r"Could NOT find|Could not find a package config|fatal error: \S+: No such file|cannot find -l": (
        "Add the package that provides it to the recipe's `host` requirements"
    ),
    r'(?ms)The CUDA compiler\n.*?^ *"/(usr|opt)/': (
        "It took this machine's own nvcc. Turn CUDA off for this variant, or add the compiler to the recipe"
    ),
    r"No CMAKE_\w+_COMPILER could be found|Failed to find nvcc|CMAKE_\w+_COMPILER not set": (
        "Add that language's compiler to the recipe's `build` requirements, or turn it off for this variant"
    ),
    r"command not found|unable to find a build program": (
        "Add the package that provides the program to the requirements of the build, or of the test"
    ),
    r"Unsupported gpu architecture": (
        "Choose among the architectures that `forgeline nvcc --cuda X.Y` lists"
    ),
    r"No license files were copied|License file given .* does not exist": (
        "Make the recipe's `about: license_file` name a file of the source or the recipe's folder"
    ),
    r"[Oo]verlinking": "Add the package that holds that library to the recipe's `host` requirements",
    r"(?i)(checksum|sha256) (validation failed|mismatch)": (
        "If the source is the one that you meant, put its checksum into the recipe"
    ),
    r"Killed signal terminated program": "It ran out of memory: set CPU_COUNT lower",
    r"The script stopped at: test -[defhLrsx] ": (
        "Have the build install that file, or correct its name in the recipe"
    ),
}


def advice(excerpt: str) -> str:
    """A sentence without its full stop."""
    return next((text for sign, text in _ADVICE.items() if re.search(sign, excerpt)), "Mend that")
