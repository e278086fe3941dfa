import pytest

from forgeline.util.text import did_you_mean, format_duration, format_size, join_words, plural


@pytest.mark.parametrize(
    ("number", "text"),
    [(12_300, "12 kB"), (999_600, "1 MB"), (850_300_000, "850 MB"), (999_600_000, "1.0 GB")],
)
def test_a_size_takes_the_unit_that_it_rounds_to(number, text):
    assert format_size(number) == text


def test_counts_times_and_lists():
    assert (plural(1, "file"), plural(0, "file")) == ("1 file", "0 files")
    assert (format_duration(59.4), format_duration(59.6)) == ("59s", "1m00s")
    assert (join_words("abca"), join_words("abcde")) == ("a, b and c", "a, b, c and 2 more")


def test_only_a_near_name_is_suggested():
    assert did_you_mean("zlbi", ["zlib", "mkl"]) == "Did you mean zlib? "
    assert did_you_mean("cuda", ["zlib", "mkl"]) == ""
