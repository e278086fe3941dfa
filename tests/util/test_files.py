import pytest
from hypothesis import given
from hypothesis import strategies as st

from forgeline.errors import InputError
from forgeline.util import files
from forgeline.util.yaml_files import read_typed

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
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


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\0\ufeff")), st.sampled_from(UNICODE))
def test_unicode_is_never_taken_for_another_encoding(text, encoding):
    assert files.decode(text.encode(encoding)) == text


@given(st.text(st.characters(codec="cp1252", exclude_characters="\r")))
def test_what_is_not_utf_8_is_windows_1252(text):
    assert files.decode(f"# \u00e9 {text}".encode("cp1252")) == f"# \u00e9 {text}"


@pytest.mark.parametrize("encoding", ["shift_jis", "gbk", "euc_kr"])
def test_a_comment_in_another_code_page_is_harmless(write, encoding):
    text = "# \u65e5\u672c\u3001\u3042\nkey: value\n"
    assert read_typed(write({"f": text.encode(encoding)}) / "f") == {"key": "value"}
