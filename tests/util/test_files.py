import pytest

from forgeline.errors import InputError
from forgeline.util import files


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_text_reads_the_same_however_it_was_saved(write, encoding):
    assert files.read_text(write({"f": "caf\u00e9\r\nb\r".encode(encoding)}) / "f") == "caf\u00e9\nb\n"


@pytest.mark.parametrize(
    ("data", "cause"), [(b"a\0b", "NUL"), (b"a" * (files.MAX_TEXT_BYTES + 1), "16 MiB")], ids=["nul", "big"]
)
def test_what_is_not_text_or_too_large_is_refused(write, data, cause):
    with pytest.raises(InputError, match=cause):
        files.read_text(write({"f": data}) / "f")


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(write):
    folder = write({"f": "old"})
    with pytest.raises(UnicodeEncodeError):
        files.write_text(folder / "f", "\ud800")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"f": "old"}
