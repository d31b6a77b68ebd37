"""Set up a virtual environment in .venv, then run the quickstart or the tests in it."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# For each task: what to install, and what to run.
TASKS = {
    "quickstart": (".", ["docs/examples/quickstart.py"]),
    "test": (".[test]", ["-m", "pytest", "-q", "-n", "auto"]),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("task", choices=TASKS)
parser.add_argument("--venv", type=Path, default=ROOT / ".venv", help="another place for it")
options, passed_on = parser.parse_known_args()
requirement, arguments = TASKS[options.task]

python = options.venv.resolve() / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
if not python.exists():
    venv.create(options.venv, with_pip=True)
subprocess.run([python, "-m", "pip", "install", "-q", "-e", requirement], cwd=ROOT, check=True)
sys.exit(subprocess.run([python, *arguments, *passed_on], cwd=ROOT, check=False).returncode)
