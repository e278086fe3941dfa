import pytest

pytestmark = pytest.mark.real

NOISE = r"printf 'caf\351\n'; printf 'na\303\257ve \377\n' >&2; echo third; seq 30000; printf 'last \303'"


def test_output_that_is_not_utf8_is_logged_in_order(scripted):
    tiny = scripted(NOISE, test=NOISE)
    outcome = tiny.build()
    assert outcome.status == 0
    [log] = (tiny.output / "logs").iterdir()
    expected = [r"caf\xe9", r"naïve \xff", "third", *map(str, range(1, 30001))]
    known = set(expected)
    assert [line for line in map(str.strip, log.read_text().splitlines()) if line in known] == expected * 2
    assert log.read_text().count(r"last \xc3") == 2
