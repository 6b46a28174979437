"""Messages and progress, on standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def tick(files: int) -> None:
    """Show a terminal how many are done, where the next message will cover it."""
    if sys.stderr.isatty():
        print(f"{files:,} done", end="\r", file=sys.stderr, flush=True)


def restore_cursor() -> None:
    """The progress bar hides it. This may be called in the middle of a message."""
    if sys.stderr.isatty():
        os.write(sys.stderr.fileno(), b"\x1b[?25h\n")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Gives a function of a stage and the share of it done. A terminal shows a bar, and a log each stage."""
    if not sys.stderr.isatty():
        said = set()

        def name_stage(stage: str, done: float) -> None:
            if stage not in said:
                said.add(stage)
                say(f"{stage}...")

        yield name_stage
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn

    columns = SpinnerColumn(finished_text=" "), *Progress.get_default_columns()[:3]
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, done: bar.update(task, description=stage, completed=min(done, 0.99))
