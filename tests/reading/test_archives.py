"""Reading many files: in processes and on a cluster."""

import os
import shutil
import signal
import socket
import threading
from contextlib import suppress
from pathlib import Path

import distributed
import psutil
import pytest
from command import on_linux, run, started
from drawn import digits, save_pages
from studio_kit import until

import glyphlearn
from glyphlearn._compute import cluster, processes
from glyphlearn.images import inputs

JSONL = "--format", "jsonl"


def test_processes_print_what_one_thread_does(saved, archive, alone):
    assert len(alone.splitlines()) == 1600 + 70 + 1
    assert run("read", saved, "scans", *JSONL, "--jobs", 3, cwd=archive.parent, status=1).stdout == alone


def test_processes_that_cannot_be_forked_agree_too(model, archive, monkeypatch):
    monkeypatch.setattr(processes, "SPAWN_SECONDS", 0.001)
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    assert list(model.read_many(archive, jobs=2, scheduler="processes")) == list(model.read_many(archive))


def test_a_bad_page_costs_only_itself(model, tmp_path, monkeypatch):
    images = list(digits(1)[0])
    images[3] = images[3].repeat(2, axis=0)
    save_pages(book := tmp_path / "book.tif", images)
    monkeypatch.setattr("glyphlearn.images.load.MAX_PIXELS", 1000)
    assert [(result.page, result.guess) for result in model.read_many(book)] == [
        (digit + 1, None if digit == 3 else str(digit)) for digit in range(10)
    ]


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    """Two processes, in another folder than the command's."""
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": tmp_path_factory.mktemp("dask"),
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=100, **options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@on_linux
def test_a_cluster_that_loses_a_worker_prints_what_one_thread_does(saved, archive, alone, workers, tmp_path):
    shutil.copytree(archive, tmp_path / "scans")
    gate = tmp_path / "scans/5/0.png"
    image, pids = gate.read_bytes(), workers.run(os.getpid).values()
    gate.unlink()
    os.mkfifo(gate)
    words = "read", saved, "scans", *JSONL, "--scheduler", workers.scheduler.address
    with (tmp_path / "out").open("w") as out, started(*words, cwd=tmp_path, stdout=out) as process:
        with gate.open("wb"):  # opens when a worker has come to it, half-way through
            (victim,) = until(lambda: [pid for pid in pids if str(gate) in _open_files(pid)])
            gate.unlink()
            gate.write_bytes(image)
            os.kill(victim, signal.SIGKILL)
            until(lambda: not psutil.pid_exists(victim))
        assert "Traceback" not in process.communicate()[1]
    assert (tmp_path / "out").read_text("utf-8") == alone
    tasks = workers.run_on_scheduler(
        lambda dask_scheduler: {step.key for step in dask_scheduler.transition_log}
    )
    assert sum("Shipped" in task for task in tasks) == 1 < len(tasks)
    until(lambda: not workers.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))


def _open_files(pid):
    for link in list(Path(f"/proc/{pid}/fd").iterdir()):
        with suppress(FileNotFoundError):  # It was closed meanwhile.
            yield str(link.readlink())


def test_a_worker_that_cannot_see_the_files_is_explained(model, examples, workers, tmp_path, monkeypatch):
    jobs = inputs.jobs
    monkeypatch.setattr(inputs, "jobs", lambda images, side, _: jobs(images, side, tmp_path / "elsewhere"))
    monkeypatch.chdir(examples)
    with pytest.raises(glyphlearn.GlyphlearnError, match="same path on every machine"):
        list(model.read_many("0", scheduler=workers.scheduler.address))


def test_a_scheduler_that_does_not_answer_is_named(model, examples, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(glyphlearn.GlyphlearnError, match="no Dask scheduler answers"):
            list(model.read_many(examples, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}"))
