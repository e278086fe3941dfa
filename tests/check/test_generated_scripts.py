"""The shell interpreter against bash, on generated scripts.

`probe N VALUE` prints its arguments. Each line that bash prints must fit a step of the trace, and each step
that the trace calls certain must be printed, whatever the conditions turn out to be that it cannot know.
"""

import os
import random
import re
import subprocess

import pytest

from forgeline.check.shell import UNKNOWN, trace

WORDS = [
    "60",
    "75",
    '"70;80"',
    '"a b"',
    '""',
    "$x",
    '"$y"',
    '"$x;$y"',
    '"${x#;}"',
    "${v%%.*}",
    '"${y:-none}"',
    "${x:+set}",
    '"${x//;/ }"',
    '"${y/7/9}"',
    '"${x:0:2}"',
    '"${list[@]}"',
    '"${list[*]}"',
    "$list",
    "$(echo 90)",
    "$i",
    '"$1"',
    '"$x $i"',
    "'$x'",
    '"${y:=filled}"',
    "$((n++))",
    '"${x%"$y"}"',
    "$n",
    "${y}a",
]
TESTS = [
    "true",
    "false",
    '[ -n "$HIDDEN" ]',
    "[[ $HIDDEN == 1 ]]",
    "[[ $v == 13.* ]]",
    '[ "$v" = 13.* ]',
    "[[ $i -lt 75 ]]",
    '[[ -z "$x" ]]',
    "[ $x != 60 ]",
    '[[ $y == "$x"* ]]',
    "[ -n $y ]",
    "[[ $v == 12* && $i != 60 ]]",
    "(( i >= 70 ))",
    'test "$x" = "$y" -o "$i" = 80',
    "[[ $x =~ ^[67] ]]",
    "! [[ $i == 70 ]]",
]


class Generator:
    def __init__(self, seed):
        self.dice, self.probes, self.functions = random.Random(seed), 0, []

    def script(self):
        lines = ['x=60; y=""; i=50; n=0; list=(1 2)']
        for name in ("f", "g"):
            lines.append(f"{name}() {{ {self.block(2, 0, True)}; }}")
            self.functions.append(name)
        return "\n".join(
            [*lines, *(self.command(3, 0, False) for _ in range(6)), self.probe('"$x"'), self.probe('"$y"')]
        )

    def probe(self, word):
        self.probes += 1
        return f"probe {self.probes} {word}"

    def block(self, depth, loops, in_function):
        commands = [self.command(depth - 1, loops, in_function) for _ in range(self.dice.randint(1, 3))]
        return self.dice.choice(["; ", "\n"]).join(commands)

    def command(self, depth, loops, in_function):
        pick = self.dice.choice
        name, word, test = pick("xy"), pick(WORDS), pick(TESTS)
        jumps = [
            "exit 0",
            *["break", "continue"] * 3 * bool(loops),
            *["break 2", "continue 2"] * 2 * (loops > 1),
        ]
        jumps += ["return", "return 1"] * 2 * in_function
        simple = [
            *(lambda: self.probe(f'"${pick("xyi")}"'),) * 5,
            lambda: self.probe('"${list[*]}"'),
            *(lambda: f"{name}={word}",) * 3,
            lambda: f'{name}="${name};{pick(["$i", "90"])}"',
            lambda: f"{name}+={word}",
            lambda: f"export x={word} y={pick(WORDS)}",
            lambda: f"list{pick(['', '+'])}=({word} {pick(WORDS)})",
            lambda: f"{test} {pick(['&&', '||'])} {pick(jumps)}",
            lambda: f"{test} && {name}={word} || {name}={pick(WORDS)}",
            lambda: f"{pick(['', f'{name}=5 '])}{pick(self.functions or ['true'])} {word}",
            lambda: f"{pick(['local', 'declare'])} {name}={word}" if in_function else f"{name}={word} true",
            lambda: pick(
                [
                    f"read {name} <<< 33",
                    f"printf -v {name} 44",
                    f"eval {name}=55",
                    f"unset {name}",
                    "list[1]=66",
                    "shift",
                ]
            ),
        ]

        def inner(loops=loops, in_function=in_function):
            return self.block(depth, loops, in_function)

        compound = [
            lambda: f"if {test}; then {inner()}; fi",
            lambda: f"if {test}; then {inner()}; elif {pick(TESTS)}; then {inner()}; else {inner()}; fi",
            lambda: f"for i in 60 {word} 80; do {inner(loops + 1)}; done",
            lambda: f"for i in {pick(['70 80', '{7,8}0', word])}; do {inner(loops + 1)}; done",
            lambda: f"while read {name}; do {inner(loops + 1)}; done <<< $HIDDEN",
            lambda: (
                f"case {pick(['$v', '$i', '$HIDDEN'])} in 13*|60) {inner()} {pick([';;', ';&', ';;&'])} "
                f"1) {inner()};; *) {inner()};; esac"
            ),
            lambda: f"( {inner(0, False)} )",
            lambda: f"true | {{ {inner(0, False)}; }}",
            lambda: f"{test} && {{ {inner()}; }}",
        ]
        return pick(simple + compound * 2 * (depth > 0))()


def fits(value, printed):
    if UNKNOWN not in value:
        return value == printed
    first, *middle, last = (re.escape(part.strip(" ")) for part in value.split(UNKNOWN))
    earliest = "".join(f"(?>.*?{part})" for part in middle)  # atomic, or a mismatch takes exponential time
    return re.fullmatch(f" *{first}{earliest}.*{last} *", printed)


def compare(seed):
    """Returns how many of the printed values the trace knew exactly, and how many there were."""
    script, known, count = Generator(seed).script(), 0, 0
    for version in ("12.9", "13.0"):
        steps = [step for step in trace(script, {"v": version}).steps if step.arguments[:1] == ("probe",)]
        for hidden in ("", "1"):
            program = f'probe() {{ echo "$1=$2"; }}\n{script}'
            variables = {"v": version, "HIDDEN": hidden, "PATH": os.defpath}
            done = subprocess.run(
                ["bash", "-c", program],
                env=variables,
                capture_output=True,
                text=True,
                stdin=subprocess.DEVNULL,
                timeout=60,
            )
            assert "syntax error near" not in done.stderr, script
            if "(error token" in done.stderr:  # bad arithmetic abandons a command, and fails a real build
                continue
            printed = [line.split("=", 1) for line in done.stdout.splitlines()]
            for number, value in printed:
                expected = [step.arguments[2] for step in steps if step.arguments[1] == number]
                assert any(fits(one, value) for one in expected), (
                    script,
                    version,
                    hidden,
                    number,
                    value,
                    expected,
                )
                known, count = known + (value in expected), count + 1
            for _, number, value in (step.arguments for step in steps if not step.guards):
                assert any(number == n and fits(value, text) for n, text in printed), (
                    script,
                    version,
                    hidden,
                    number,
                    value,
                )
    return known, count


@pytest.mark.parametrize("seeds", [range(300), pytest.param(range(300, 5000), marks=pytest.mark.full)])
def test_what_it_calls_certain_happens_and_what_happens_was_foreseen(seeds):
    known, count = map(sum, zip(*map(compare, seeds), strict=True))
    assert known > count / 2  # a trace that knew nothing would never be wrong
