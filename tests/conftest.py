import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "crates" / "glie-io" / "tests" / "samples"
COMMAND = [sys.executable, "-m", "glie"]


def command(*arguments, status=0, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stderr
    assert "panicked" not in done.stderr and "Traceback" not in done.stderr
    return done


def answer(*arguments, status=0):
    return json.loads(command(*arguments, "--json", status=status).stdout)


def refusal(*arguments, **options):
    done = command(*arguments, status=2, **options)
    assert not done.stdout
    return done.stderr


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shared():
    """Other people's models and logs, which are used where they are present."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.exists():
        pytest.skip("there is no shared data beside the checkout")
    return folder
