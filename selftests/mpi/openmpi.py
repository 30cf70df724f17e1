# SPDX-License-Identifier: GPL-2.0
"""Running imbalance.c under Open MPI, on this machine alone."""

import ctypes
import os
import subprocess
from pathlib import Path

import zstandard

from tb7 import crafted, spec

CLONE_NEWNET = 0x40000000
VARIABLES = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
}


def without_stacks(data: bytes) -> bytes:
    result, start = spec.HEAD, len(spec.HEAD)
    for kind, body, end in spec.chunks(data):
        if kind == spec.SAMPLES:
            ((_, rows),) = spec.read_tables(zstandard.decompress(body))
            result += crafted.samples(*(row | {"frame": 0} for row in rows))
        else:
            result += data[start:end]
        start = end
    return result


def isolate() -> int:
    """Launchers listen on every address, so this leaves only loopback. Returns the way back."""
    outside = os.open("/proc/self/ns/net", os.O_RDONLY)
    assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
    # Without a second address, getaddrinfo() finds no IPv4 for Slurm.
    commands = "link set lo up\naddress add 127.0.0.2/8 dev lo\n"
    subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)
    return outside


def rejoin(outside: int) -> None:
    assert ctypes.CDLL(None).setns(outside, CLONE_NEWNET) == 0
    os.close(outside)


def build(program: Path, *flags: str) -> None:
    source = Path(__file__).with_name("imbalance.c")
    subprocess.run(["gcc", "-O1", "-o", program, source, *flags], check=True)
