"""The command, run as a process."""

import json
import subprocess
import sys


def run(*words, status=0, **options):
    command = [sys.executable, "-m", "glyphlearn", *map(str, words)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    done = subprocess.run(command, encoding="utf-8", check=False, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def results(*words, **options):
    return [
        json.loads(line) for line in run("read", *words, "--format", "jsonl", **options).stdout.splitlines()
    ]
