import pytest


def test_the_corrected_line_comes_last(forgeline):
    outcome = forgeline("nvcc", "--cuda", "13.0", "--", "-arch=sm_52", "-O3", "-deviceemu")
    assert outcome.status == 1
    assert "CUDA 13.0 no longer has -deviceemu" in outcome.out
    assert outcome.out.splitlines()[-1] == "-arch=sm_75 -O3"


def test_it_says_so_when_no_flag_is_left(forgeline):
    outcome = forgeline("nvcc", "--cuda", "13.0", "--", "-deviceemu")
    assert outcome.out.splitlines()[-1] == "No flag is left for CUDA 13.0."


@pytest.mark.parametrize(
    ("word", "flags"),
    [
        ("-arch=sm_52 -DA='b c'", ["-arch=sm_52", "-DA=b c"]),
        ("-arch sm_52", ["-arch", "sm_52"]),
        ("-gencode arch=compute_80,code=sm_80", ["-gencode", "arch=compute_80,code=sm_80"]),
        ("-O3 a.cu", ["-O3", "a.cu"]),
        ("-O3\n-g", ["-O3", "-g"]),
        ("-DA=b c", ["-DA=b c"]),
        ('-DA="b"', ['-DA="b"']),
        ("", []),
    ],
)
def test_flags_may_come_as_one_quoted_word(forgeline, word, flags):
    outcome = forgeline("nvcc", "--cuda", "12.8", "--format=json", "--", word)
    assert (outcome.status, outcome.json["flags"]) == (0, flags)


def test_a_list_is_converted_to_every_form(forgeline):
    outcome = forgeline("nvcc", "--cuda", "12.8", "--archs", "7.0 9.0+PTX", "--format=json")
    assert outcome.json["archs"] == {
        "gencode": "-gencode=arch=compute_70,code=sm_70 -gencode=arch=compute_90,code=sm_90 "
        "-gencode=arch=compute_90,code=compute_90",
        "cudaarchs": "70-real;90",
        "torch": "7.0;9.0+PTX",
        "msbuild": "compute_70,sm_70;compute_90,sm_90",
    }
    assert [outcome.json["gpus"][gpu] for gpu in ("7.5", "8.0", "12.0")] == ["native", "none", "jit"]


def test_target_gpus_replace_the_line_s_architectures(forgeline):
    argv = ["--target-gpu", "V100,A100", "--target-gpu", "L4", "--format=json", "--", "-g", "-arch=sm_90"]
    outcome = forgeline("nvcc", "--cuda", "13.0", *argv)
    assert (outcome.status, outcome.rules) == (1, ["unsupported-arch"])
    assert outcome.json["gpus"] == {"7.0": "none", "8.0": "native", "8.9": "native"}
    assert (
        outcome.json["line"]
        == "-g -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_80,code=compute_80"
    )


def test_with_nothing_to_check_it_gives_the_toolkit_s_list(forgeline):
    outcome = forgeline("nvcc", "--cuda", "13.0", "--format=json")
    assert outcome.json["archs"]["torch"] == "7.5;8.0;8.6;8.9;9.0;10.0;12.0+PTX"


@pytest.mark.parametrize(
    ("argv", "fix"),
    [
        (["twelve"], "MAJOR.MINOR"),
        (["12.8", "--archs", "seventy"], "75-real"),
        (["12.8", "--archs", "native"], "--target-gpu"),
        (["12.8", "--", "-g -DA='b"], "Close each quote"),
    ],
)
def test_bad_input_is_exit_2(forgeline, argv, fix):
    outcome = forgeline("nvcc", "--cuda", *argv)
    assert outcome.status == 2
    assert fix in outcome.err


def test_a_forgotten_separator_is_told_apart_from_a_misspelt_option(forgeline):
    def message(*argv):
        return forgeline("nvcc", "--format=json", "--cuda", "13.0", *argv).json["findings"][0]["message"]

    assert "after `--`" in message("-arch=sm_70")
    assert "--archs" in message("--archz", "75")
    assert "No such option" in message("-x", "--", "-g")
