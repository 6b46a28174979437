"""What the tables share."""

import gc
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Run(NamedTuple):
    data: Path
    peers: bool
    tuning: bool
    seeds: int = 3
    sets: Sequence[str] = ()
    fonts: Path = Path("/usr/share/fonts")
    pretrained: str | None = None

    def wants(self, name: str) -> bool:
        return not self.sets or any(part in name for part in self.sets)

    def tested(self, items: Sequence) -> Sequence:
        """All the test items or, while tuning, every third."""
        return items[::3] if self.tuning else items


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    outcome = work(*arguments)
    return outcome, time.perf_counter() - start


def processor_timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    gc.collect()  # or the work would pay for sweeping up after teaching and the peers
    start = time.process_time()
    outcome = work(*arguments)
    return outcome, time.process_time() - start


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, each row as it comes."""
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
