import subprocess
import sys

import pytest
from helpers import ROOT


@pytest.mark.parametrize("scenario", ["static", "rename", "copytruncate", "log4j2", "kubelet"])
def test_sigkill_at_random_moments(scenario):
    script = ROOT / "scripts" / "crash_test.py"
    kills = "4" if scenario == "static" else "2"
    result = subprocess.run(
        [sys.executable, script, scenario, "--kills", kills], capture_output=True, text=True
    )
    if "logrotate is not installed" in result.stderr:
        pytest.skip("needs logrotate")
    assert result.returncode == 0, result.stdout + result.stderr
