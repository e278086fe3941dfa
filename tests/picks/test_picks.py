import pytest

from forgeline.errors import InputError
from forgeline.picks import select_machines
from support.published import build, publish, well_ranked

CPU = build("pkg", "cpu", 0)
GPU = build("pkg", "cuda128", 200, "__cuda", "cuda-version 12.8.*")
CARELESS_GPU = build("pkg", "cuda128", 200, "cuda-version 12.8.*")
TWO_MACHINES = ("--machine=cpu", "--machine=cuda=12.4,gpu=9.0")


def builds_of(name, outcome):
    return {machine["name"]: machine["packages"].get(name) for machine in outcome.json["machines"]}


def test_a_well_ranked_channel_gives_each_built_in_machine_its_best_build(picks):
    outcome = picks(well_ranked(), "core")
    assert (outcome.status, outcome.rules) == (0, [])
    assert {name: file.split("-")[2] for name, file in builds_of("core", outcome).items()} == {
        "cpu": "cpu_mkl.conda",
        "cpu-glibc2.17": "cpu_mkl.conda",
        "k80-cuda10.2": "cuda100_mkl.conda",
        "p100-cuda11.8": "cuda100_mkl.conda",
        "v100-cuda12.4": "cuda128_mkl.conda",
        "v100-cuda13.0": "cuda130_mkl.conda",
        "t4-cuda12.2": "cuda128_mkl.conda",
        "a100-cuda12.8": "cuda128_mkl.conda",
        "h100-cuda13.0": "cuda130_mkl.conda",
        "rtx50-cuda13.1": "cuda130_mkl.conda",
    }


def test_the_json_of_a_machine(picks, tmp_path):
    cpu, gpu = picks([CPU, GPU], "pkg", *TWO_MACHINES).json["machines"]
    files = {"cuda-version": "cuda-version-12.8-0.conda", "pkg": "pkg-1.0-cuda128.conda"}
    size = sum((tmp_path / "channel/linux-64" / file).stat().st_size for file in files.values())
    assert (cpu["cuda"], cpu["gpu"], cpu["runs"]) == (None, None, "cpu")
    assert (gpu["cuda"], gpu["gpu"], gpu["runs"]) == ("12.4", "9.0", "unknown")
    assert (gpu["packages"], gpu["download_bytes"]) == (files, size)


def test_cuda_arch_keeps_a_build_from_a_gpu_that_its_toolkit_dropped(picks):
    outcome = picks(well_ranked(), "core", "--machine=v100-cuda13.0", "--cuda-arch")
    [machine] = outcome.json["machines"]
    assert machine["packages"]["core"] == "core-1.0-cuda128_mkl.conda"
    assert machine["runners_up"]["core"]["lost_because"] == "needs __cuda_arch >=7.5, and the machine has 7.0"


@pytest.mark.parametrize(
    ("loser", "machine", "reason"),
    [
        (GPU, "cpu", "needs __cuda, and the machine has none"),
        (GPU, "cuda=11.8", "needs __cuda >=12, and the machine has 11.8"),
        (
            build("pkg", "b", 9, "__glibc >=2.28"),
            "glibc=2.17",
            "needs __glibc >=2.28, and the machine has 2.17",
        ),
        (build("pkg", "b", 9, "gone >=2"), "cpu", "needs gone >=2, which is not available"),
        (build("pkg", "b", 9, track_features="slow"), "cpu", "is put last by track_features (slow)"),
        (build("pkg", "b", 9, version="1.0rc1"), "cpu", "is an older version"),
        (build("pkg", "b", 4), "cpu", "has a lower build number (4 < 5)"),
    ],
)
def test_why_the_runner_up_lost(picks, loser, machine, reason):
    [found] = picks([build("pkg", "cpu", 5), loser], "pkg", "--machine", machine).json["machines"]
    file = f"pkg-{loser['version']}-{loser['build']}.conda"
    assert found["runners_up"] == {"pkg": {"file": file, "lost_because": reason}}


CPUONLY = build("cpuonly", "0", track_features="cpuonly")
APP = build("app", "0", 0, "pkg")


@pytest.mark.parametrize(
    ("builds", "specs", "rules"),
    [
        pytest.param([CPU, CARELESS_GPU], ["pkg"], ["missing-cuda-virtual"], id="only cuda-version"),
        pytest.param(
            [CPU, CARELESS_GPU | {"build": "h1"}], ["pkg"], ["missing-cuda-virtual"], id="unlabelled"
        ),
        pytest.param([CPU, CARELESS_GPU, APP], ["app"], ["missing-cuda-virtual"], id="in a dependency"),
        pytest.param([CPU, CARELESS_GPU, build("app", "0", 0, "pkg * cuda*")], ["app"], [], id="GPU needed"),
        pytest.param([CPU, CARELESS_GPU], ["pkg=*=cuda*"], [], id="GPU asked for"),
        pytest.param([CARELESS_GPU, build("pkg", "h1", version="0.1")], ["pkg"], [], id="GPU-only package"),
        pytest.param([CPU | {"version": "1.1"}, GPU], ["pkg"], ["cpu-build-on-gpu"], id="newer CPU version"),
        pytest.param(
            [CPU | {"build_number": 300}, GPU], ["pkg"], ["cpu-build-on-gpu"], id="CPU ranks higher"
        ),
        pytest.param([CPU, GPU], ["pkg=*=cpu*"], [], id="CPU asked for"),
        pytest.param([CPU, build("pkg", "cuda130", 9, "__cuda >=13")], ["pkg"], [], id="driver too old"),
        pytest.param([CPU, GPU, CPUONLY], ["pkg", "cpuonly"], ["cpu-switch-ignored"], id="idle cpuonly"),
        pytest.param(well_ranked(), ["core", "cpuonly"], [], id="working cpuonly"),
        pytest.param(
            [build("pkg", "mkl"), build("pkg", "openblas")], ["pkg"], ["variant-tie"], id="BLAS tie"
        ),
        pytest.param([build("pkg", "h1"), build("pkg", "h2")], ["pkg"], [], id="twins"),
        pytest.param([CPU, CPU | {"suffix": ".tar.bz2"}], ["pkg"], [], id="both formats"),
        pytest.param([GPU], ["pkg"], ["not-installable"], id="nothing for one machine"),
    ],
)
def test_warnings(picks, builds, specs, rules):
    outcome = picks(builds, *specs, *TWO_MACHINES)
    assert (outcome.status, outcome.rules) == (0, rules)


def test_cpu_and_cuda_builds_with_equal_numbers_tie_only_where_both_can_be_installed(picks):
    findings = picks([CPU, GPU | {"build_number": 0}], "pkg", *TWO_MACHINES).json["findings"]
    [tie] = [finding for finding in findings if finding["rule"] == "variant-tie"]
    assert tie["message"] == "pkg 1.0: cpu and cuda128 tie at build number 0"
    assert tie["variants"] == ["cuda=12.4,gpu=9.0"]


@pytest.mark.parametrize("specs", ["pkg cudatoolkit loaders", "cudatoolkit loaders"])
def test_the_package_that_forces_a_cpu_build_is_named_and_the_toolkit_makes_no_gpu_build(picks, specs):
    builds = [CPU, GPU, build("cudatoolkit", "0"), build("loaders", "0", 0, "pkg * cpu*")]
    outcome = picks(builds, *specs.split(), *TWO_MACHINES)
    [finding] = outcome.json["findings"]
    assert finding["message"] == "loaders forces the CPU build pkg-1.0-cpu"
    assert finding["variants"] == ["cuda=12.4,gpu=9.0"]
    assert [machine["runs"] for machine in outcome.json["machines"]] == ["cpu", "cpu"]


def test_a_cpu_build_that_was_asked_for_by_a_metapackage_is_no_surprise(picks):
    assert picks([CPU, GPU, build("pkg-cpu", "0", 0, "pkg * cpu*")], "pkg-cpu", *TWO_MACHINES).rules == []


def test_beside_a_cpu_build_the_text_says_whose_gpu_build_it_means(picks):
    builds = [CPU, build("nccl", "0", 0, "cuda-version 12.8.*")]
    assert "GPU build of nccl" in picks(builds, "pkg", "nccl", "--machine=t4-cuda12.2", format="text").out


@pytest.mark.parametrize(
    ("string", "spec", "rules"),
    [
        ("external_2", "app", ["placeholder-build"]),
        ("h1234567_2", "mpich", ["placeholder-build"]),
        ("external_2", "mpich=*=external_*", []),
    ],
)
def test_an_empty_placeholder(picks, string, spec, rules):
    builds = [
        build("mpi", "mpich"),
        build("mpich", string, 0, "mpi 1.0 mpich"),
        build("app", "0", 0, "mpich"),
    ]
    assert picks(builds, spec, "--machine=cpu").rules == rules


def test_machines_that_fare_alike_share_a_row(picks):
    table = picks([CPU, GPU], "pkg", format="text").out.partition("\n\n")[0].splitlines()
    assert [row.split("  ")[0] for row in table[1:]] == [
        "cpu, cpu-glibc2.17, k80-cuda10.2, p100-cuda11.8",
        "v100-cuda12.4, v100-cuda13.0, t4-cuda12.2, a100-cuda12.8, h100-cuda13.0, rtx50-cuda13.1",
    ]


def test_builds_for_different_pythons_do_not_tie(picks):
    abis = [build("python_abi", f"0_cp3{minor}", version=f"3.{minor}") for minor in (10, 13)]
    old = build("pkg", "py310", 0, "python_abi 3.10.* *_cp310", "tomli")
    new = build("pkg", "py313", 0, "python_abi 3.13.* *_cp313")
    assert picks([*abis, build("tomli", "0"), old, new], "pkg", "--machine=cpu").rules == []


def test_a_gpu_build_does_not_fit_a_gpu_that_its_toolkit_dropped(picks):
    builds = [CPU | {"build_number": 900}, build("pkg", "cuda130", 0, "cuda-version 13.0.*")]
    [finding] = picks(builds, "pkg", "--machine=v100-cuda13.0", "--machine=h100-cuda13.0").json["findings"]
    assert (finding["rule"], finding["variants"]) == ("cpu-build-on-gpu", ["h100-cuda13.0"])


def test_the_first_channel_with_a_package_hides_the_others_unless_a_spec_names_one(picks, tmp_path):
    second = publish(tmp_path / "second", build("pkg", "newer", version="2.0"))
    for spec, file in (("pkg", "pkg-1.0-cpu.conda"), (f"{second}::pkg", "pkg-2.0-newer.conda")):
        [machine] = picks([CPU], spec, "-c", second, "--machine=cpu").json["machines"]
        assert (machine["packages"], machine["runners_up"]) == ({"pkg": file}, {})


def test_leaving_out_a_built_in_machine_is_only_a_note(picks):
    [finding] = picks([build("pkg", "cpu", 0, "__glibc >=2.28")], "pkg").json["findings"]
    assert (finding["severity"], finding["variants"]) == ("note", ["cpu-glibc2.17"])


@pytest.mark.parametrize("machine", ["glibc=2.17", "cuda=11.8,glibc=2.17"])
def test_the_driver_is_not_blamed_where_only_glibc_is_too_old(picks, machine):
    builds = [build("pkg", "cuda128", 200, "__cuda >=12"), build("pkg", "cpu", 0, "__glibc >=2.28")]
    [answer] = picks(builds, "pkg", f"--machine={machine}").json["machines"]
    assert answer["unsolvable"] == "needs __glibc >=2.28, and the machine has 2.17"


def test_the_driver_is_blamed_where_every_build_needs_one(picks):
    [answer] = picks([GPU], "pkg", "--machine=glibc=2.17").json["machines"]
    assert answer["unsolvable"] == "needs __cuda, and the machine has none"


def test_what_no_machine_can_install_is_an_error(picks):
    outcome = picks([CPU], "pgk")
    [finding] = outcome.json["findings"]
    assert (outcome.status, finding["message"]) == (
        1,
        "cannot be installed: nothing in the channels matches pgk",
    )


@pytest.mark.parametrize(
    ("spec", "fix"),
    [
        ("other", "Check the name, and give with -c a channel that has it for linux-64."),
        ("cuda-verison=12", "Did you mean cuda-version? Check the name"),
        ("pkg=9", "Loosen the spec: the channels have pkg 1.1 and 1.0, in builds such as cpu."),
        ("pkg=*=cuda*", "Loosen the specs, add the dependencies' channels with -c, or give a --machine"),
    ],
)
def test_the_next_step_when_no_machine_gets_anything(picks, spec, fix):
    [finding] = picks([CPU | {"version": "1.1"}, GPU], spec, "--machine=cpu").json["findings"]
    assert finding["fix"].startswith(fix)


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["pkg", "1.0"], '"pkg=1.0"'),
        (["pkg", ">=1,<2"], '"pkg>=1,<2"'),
        (["."], "with -c the channel"),
        (["channel/linux-64/pkg-1.0-cpu.conda"], "with -c the channel"),
        (["pkg", "--machine=h100"], "h100-cuda13.0"),
    ],
)
def test_the_usual_mistakes_are_bad_usage(picks, tmp_path, monkeypatch, arguments, fix):
    monkeypatch.chdir(tmp_path)
    outcome = picks([CPU], *arguments)
    assert outcome.status == 2
    assert fix in outcome.json["findings"][0]["fix"]


def test_a_package_may_begin_with_a_digit_or_be_named_like_a_folder(picks, write, monkeypatch):
    monkeypatch.chdir(write({"pkg/setup.py": ""}))
    assert picks([CPU, build("7zip", "0")], "pkg", "7zip", "--machine=cpu").rules == []


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--machine=h100-cuda13.0"], "Add --deep"),
        (["--machine=cuda=13.0", "--deep"], "Give each machine a gpu"),
    ],
)
def test_the_text_says_how_to_learn_whether_a_gpu_build_runs(picks, arguments, advice):
    assert picks([GPU], "pkg", *arguments, format="text").out.splitlines()[-1].startswith(advice)


def test_the_text_names_winner_and_runner_up(picks):
    lines = [
        " ".join(line.split())
        for line in picks([CPU, GPU], "pkg", *TWO_MACHINES, format="text").out.splitlines()
    ]
    assert any(line.startswith("cuda=12.4,gpu=9.0 1.0 cuda128") for line in lines)
    assert "pkg-1.0-cuda128 needs __cuda, and the machine has none cpu" in lines


def test_settings_give_the_machines_and_the_ignores(picks, write, monkeypatch):
    toml = """version = 1
        machines = {laptop = {}, server = {}}
        ignore = [{rule = "missing-cuda-virtual", reason = "It has room.", variants = ["server"]}]"""
    monkeypatch.chdir(write({"forgeline.toml": toml}))
    outcome = picks([CPU, CARELESS_GPU], "pkg")
    assert list(builds_of("pkg", outcome)) == ["laptop", "server"]
    assert [finding["variants"] for finding in outcome.json["findings"]] == [["laptop"]]


@pytest.mark.parametrize(
    "text", ["h100-cuda13", "cuda=", "gpu=9.0", "cuda=12,cuda=13", "ram=8", "cuda=570.26"]
)
def test_a_bad_machine_is_refused(text):
    with pytest.raises(InputError):
        select_machines([text])


def test_a_bad_spec_or_channel_is_exit_2(picks, forgeline, tmp_path):
    assert picks([CPU], "pkg >>1").status == 2
    assert forgeline("picks", "pkg", "-c", tmp_path / "nowhere").status == 2


@pytest.mark.real
def test_libfaiss_gives_its_gpu_build_to_a_machine_with_no_driver(forgeline):
    outcome = forgeline("picks", "libfaiss=1.10.0", "--machine=cpu", "--format=json")
    assert "-cuda" in builds_of("libfaiss", outcome)["cpu"]
    assert "missing-cuda-virtual" in outcome.rules


def test_a_binding_with_gpu_builds_of_its_own_is_not_said_to_force_the_cpu(picks):
    builds = [
        build(name, flavor, 0, *needs, *(["__cuda"] if flavor == "cuda" else []), version=version)
        for flavor, version in (("cpu", "2"), ("cuda", "1"))
        for name, needs in (("lib", []), ("binding", [f"lib {version} {flavor}"] if flavor == "cpu" else []))
    ]
    assert picks(builds, "binding", "--machine=t4-cuda12.2").rules == ["cpu-build-on-gpu"]


def test_a_runner_up_that_another_spec_rules_out_says_which(picks):
    builds = [build("k", "0", version=version) for version in "12"]
    builds += [build("addon", "cpu", 0, "k 1"), build("addon", "cuda", 1, "k 2", "__cuda")]
    [machine] = picks(builds, "k", "addon", "--machine=cpu").json["machines"]
    assert machine["runners_up"]["k"]["lost_because"] == "conflicts with addon"
