"""Fresh processes, for what cannot be tested inside this one."""

import os
import subprocess
import sys
from pathlib import Path

PUMPS = Path(__file__).parents[2] / "examples/pumps.csv"


def python(code, **environment):
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def shell(line, *arguments):
    """Run a line of sh, in which "$@" is the command `reducta` with these arguments."""
    command = ["sh", "-c", line, "sh", sys.executable, "-m", "reducta", *arguments]
    return subprocess.run(command, capture_output=True, encoding="cp1252", timeout=240)
