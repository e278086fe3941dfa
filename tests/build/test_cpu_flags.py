import pytest

from support.binaries import cc as cc

pytestmark = pytest.mark.real


@pytest.fixture
def flagged(cc, tiny):
    """Build with these commands, in which `compile` runs GCC as CMake would. Gives the rule's messages."""

    def call(*commands):
        function = f'compile() {{ $CMAKE_C_COMPILER_LAUNCHER {cc.prefix}/bin/gcc -c "$@"; }}'
        sources = "mkdir -p CMakeScratch; for n in a b c CMakeScratch/src; do echo 'int n;' > $n.c; done"
        tiny.write("src/hook.sh", "\n".join(["set -e", function, sources, *commands]) + "\n")
        outcome = tiny.build("--only", "a")
        assert outcome.json["results"][0]["status"] == "built"
        return [f["message"] for f in outcome.json["findings"] if f["rule"] == "cpu-instructions"]

    return call


def test_a_flag_that_only_the_compiler_sees_is_reported(flagged):
    assert flagged("compile a.c", "compile -march=nocona -march=native b.c") == [
        "the compiler was given -march=native, which builds for the build machine's processor\n"
        "Compiled with it: b.c."
    ]


def test_probes_overridden_flags_and_single_files_with_a_level_are_fine(flagged):
    commands = ("-march=native CMakeScratch/src.c", "-march=native -march=nocona a.c", "b.c", "-mavx2 c.c")
    assert flagged(*(f"compile {arguments}" for arguments in commands)) == []


def test_commands_that_make_prints_count_too(flagged):
    [message] = flagged("echo x86_64-conda-linux-gnu-cc -O2 -mavx2 -c a.c -o a.o")
    assert "-mavx2, which builds for x86-64-v3" in message


def test_what_check_said_is_not_repeated(flagged, tiny):
    tiny.edit(
        "recipe/recipe.yaml", "    - bash hook.sh", "    - export OPT=-march=native\n    - bash hook.sh"
    )
    assert flagged("compile $OPT a.c") == ["-march=native builds for the build machine's processor"]
