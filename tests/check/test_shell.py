"""Compares the shell interpreter with bash."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgeline.check.shell import UNKNOWN, trace

SCRIPTS = [
    'r="${v%%.*} ${v%.*} ${v#*.} ${v##*.} ${v//./} ${v/./-} ${v:0:2} ${v:3} ${v:+set} ${v:-other}"',
    "r='$v'\"$v\"\\$v",
    'if [ "$v" = None ]; then r=cpu; elif [[ $v == 12.* && ! $v == "12.*" ]]; then r=12; else r=x; fi',
    "case $v in\n (None) r=a;;\n 12.[0-8]*|11.*) r=b ;;\n *) r=c\nesac",
    'r=no; [[ $v != None ]] && [ "${v%%.*}" -ge 13 ] && r=yes',
    'r=no; test "$v" != None -a -n "$v" || r=yes',
    'r=a; if [[ ( $v == 13* || $v == None ) && -z "" ]]; then r+=b; fi',
    "r=a; if [[ $v =~ ^1[23]\\. ]]; then r=b; fi; if ! [[ $v < 13 ]]; then r=$r.c; fi",
    "r=a; if [[ $v != None ]]; then m=${v%%.*}; if (( m >= 13 )); then r=b; fi; fi",
    'r=; for n in 1 "$v" 3; do r="$r-$n"; done',
    'a=(x "$v"\n # comment\n y); a+=(z); r="${a[@]}"',
    'r=a\ncat >/dev/null <<-"END"\nr=b\n\tEND\nr=${r}c # r=d',
    "r=a; [[ $v == None ]] || { r=b; r=$r$r; }; true 2>&1 &>/dev/null",
    "r=a; f() {\n exit 0\n}\nr=b\\\nc",
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_it_computes_what_bash_does(script):
    for value in ("None", "12.8.1", "13.0"):
        bash = subprocess.run(
            ["bash", "-c", f'v={value}\n{script}\nprintf %s "$r"'], capture_output=True, text=True
        )
        assert trace(script, {"v": value}).variables["r"] == bash.stdout


@pytest.mark.parametrize(
    "script", ["r=$(date)", "r=`date`", "r=$other", "r=a; if [ -f x ]; then r=b; fi", "r=${#v}"]
)
def test_run_time_values_are_unknown(script):
    assert UNKNOWN in trace(script, {"v": "1"}).variables["r"]


def test_steps_record_their_lines_and_guards():
    steps = trace('a "x\ny" \\\n  z\nif b; then\n  c\nfi\nfalse && d', {}).steps
    assert [(step.words[-1].line, step.arguments[0], step.guards) for step in steps] == [
        (3, "a", ()),
        (4, "b", ()),
        (5, "c", ("b",)),
        (7, "false", ()),
    ]


def test_a_script_that_sources_itself_ends(tmp_path):
    script = 'source "$RECIPE_DIR/a.sh"\n' * 3
    (tmp_path / "a.sh").write_text(script)
    assert len(trace(script, {"RECIPE_DIR": str(tmp_path)}).steps) == 3 + 3 * 3


PIECES = """if then elif else fi case in esac for while do done function { } ( ) (( )) [[ ]] [ ] ! && || |
; ;; & a=( a=b export $( ${ ${v} " ' ` \\ # << <<A A exit == =~ -lt 1""".split()  # noqa: SIM905


@settings(max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", " ", "\n", ""])), max_size=30))
def test_tracing_terminates_on_any_text(pieces):
    assert "v" in trace("".join(map("".join, pieces)), {"v": "1"}).variables
