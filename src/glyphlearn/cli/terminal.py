"""Messages and progress, on standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def say(message: str) -> None:
    """Print a message on standard error at once."""
    print(message, file=sys.stderr, flush=True)


def show_count(files: int) -> None:
    """Show on a terminal how many files are done, where the next message will cover it."""
    if sys.stderr.isatty():
        print(f"{files:,} done", end="\r", file=sys.stderr, flush=True)


def restore_cursor() -> None:
    """Show the cursor that the progress bar hid. This is safe to call from a signal handler."""
    if sys.stderr.isatty():
        os.write(sys.stderr.fileno(), b"\x1b[?25h\n")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yield a callback of (stage, share done). It draws a bar on a terminal, or else names each stage."""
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
