import pytest

from glyphlearn._compute import threads
from glyphlearn._compute.threads import parallel_map


def test_threads_keep_the_order_and_take_few_items_ahead():
    items = iter(range(1000))
    outcomes = parallel_map(lambda item: item * item, items, jobs=3)
    assert [next(outcomes) for _ in range(4)] == [0, 1, 4, 9]
    assert next(items) < 20


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, [2]),
        ("0::/", {"cpu.max": "max 100000"}, []),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, [1]),
        ("3:cpu,cpuacct:/host/id", {"cpu/cpu.cfs_quota_us": "300", "cpu/cpu.cfs_period_us": "100"}, [3]),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, []),
        ("", {}, []),
    ],
)
def test_cpu_quotas_are_read_from_either_kind_of_cgroup(tmp_path, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert threads._cpu_quotas(tmp_path) == expected


def test_a_quota_limits_the_cores(monkeypatch):
    monkeypatch.setattr(threads, "_cpu_quotas", lambda _: [1, 10_000])
    assert threads.cores() == 1
