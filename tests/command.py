"""The command, run as a process."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

COMMAND = sys.executable, "-m", "glyphlearn"

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals, limits or devices")


def run(*words, status=0, **options):
    command = [*COMMAND, *map(str, words)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    done = subprocess.run(command, encoding="utf-8", check=False, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


@contextmanager
def started(*words, **options):
    """In a group of its own, as a terminal would have it, which is killed whole at the end."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True} | options
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # background jobs ignore it
    with subprocess.Popen([*COMMAND, *map(str, words)], encoding="utf-8", **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def results(*words, **options):
    return [
        json.loads(line) for line in run("read", *words, "--format", "jsonl", **options).stdout.splitlines()
    ]


def python(code, *words, **environment):
    """Run a script. A variable that is given as empty is unset."""
    environment = {name: str(value) for name, value in (os.environ | environment).items() if value}
    command = [sys.executable, "-c", code, *map(str, words)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    return done
