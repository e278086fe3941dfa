import os
import subprocess
import sys
from pathlib import Path

import pytest

# Keeps both ranks on this machine, which may run as root and have one core. Each MPI reads its own.
LOCAL = {
    "HYDRA_LAUNCHER": "fork",
    "HYDRA_IFACE": "lo",
    "FI_PROVIDER": "tcp",
    "FI_TCP_IFACE": "lo",
    "UCX_TLS": "self,sm",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,sm",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "PRTE_MCA_oob_tcp_if_include": "lo",
    "PRTE_MCA_plm_ssh_agent": "false",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def on_two_ranks(*arguments):
    command = ["mpiexec", "-n", "2", sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | LOCAL, capture_output=True, text=True, timeout=300)


def test_two_ranks_agree_with_numpy():
    result = on_two_ranks(Path(__file__).with_name("two_ranks.py"))
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("is done") == 2


@pytest.mark.parametrize("ending", ["sys.exit(1)", "1 / 0"])
def test_a_rank_that_ends_early_leaves_none_waiting(ending):
    script = (
        "import sys, numpy; from forgecore import mpi\n"
        f"if mpi.rank() == 1: {ending}\n"
        "mpi.allreduce(numpy.ones(3, numpy.float32))"
    )
    result = on_two_ranks("-c", script)
    assert result.returncode != 0
    assert "rank 1 has ended" in result.stderr
