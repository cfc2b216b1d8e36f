"""The documented script, on a real Slurm of one node."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from loopback_cluster import APART
from support import ROOT, need, require

from assay.core.ledger import Ledger


@pytest.mark.slow
@pytest.mark.thorough
def test_a_loop_stops_before_the_time_limit_and_resumes_when_it_is_requeued(project):
    need("slurmctld", "slurmd", "sbatch", "ip")
    require(os.getuid() == 0, "Slurm's daemons need root")
    project.number().task(proposer={"command": "sleep 10; echo $((ASSAY_TRY + 1)) >x"}, budget={"tries": 12})
    with tempfile.TemporaryDirectory(dir="/tmp") as root:  # Ray's sockets need a short path
        env = {
            "PATH": f"{os.path.dirname(sys.executable)}:/usr/sbin:/usr/bin:/bin",
            "HOME": root,
            "ROOT": root,
        }
        env |= {"RAY_TMPDIR": root, "LANG": "C.UTF-8"}
        job = ["--time=3", "--signal=B:USR1@70", ROOT / "examples/slurm/assay.sbatch", "run", project.folder]
        node = [*APART, "--net", "--uts", "bash", Path(__file__).with_name("slurm_node.sh")]
        done = subprocess.run([*node, *job], env=env, capture_output=True, text=True)
        said = done.stdout + done.stderr + "".join(log.read_text() for log in Path(root).glob("job.log"))
    assert "JobState=COMPLETED" in said and "Restarts=0" not in said and "TIME LIMIT" not in said, said
    status = project.status()
    assert (status["tries"], status["best"]["score"], status["gain"]["established"]) == (12, 13, True)
    with Ledger(project.folder) as ledger:
        assert ledger.count("session") >= 2
    assert "Interrupted. All that was recorded is kept" in said
