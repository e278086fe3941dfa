#!/usr/bin/env bash
set -euxo pipefail

# Keep all ranks on this machine, talking through shared memory. Open MPI's launcher still opens
# its port for other machines: it refuses to start when it is held to the loopback interface.
export HYDRA_LAUNCHER=fork HYDRA_IFACE=lo FI_PROVIDER=tcp FI_TCP_IFACE=lo UCX_TLS=self,sm
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm PRTE_MCA_plm_ssh_agent=false
# CI machines run as root, and may have fewer cores than ranks.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1

flags=(-O2 -Wall -Werror -I"${PREFIX}/include" -L"${PREFIX}/lib" "-Wl,-rpath,${PREFIX}/lib")
libraries=(-lforgecore_mpi -lforgecore -lm "-Wl,--allow-shlib-undefined")
"${CC}" "${flags[@]}" test_mpi.c -o test_mpi "${libraries[@]}"
"${CC}" "${flags[@]}" test_beside_mpi.c -o test_beside_mpi "${libraries[@]}" -lmpi

timeout 300 ./test_mpi 1
timeout 300 mpiexec -n 2 ./test_mpi 2
timeout 300 mpiexec -n 2 ./test_beside_mpi
