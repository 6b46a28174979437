"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, float], None]  # what is being done, and the share of it that is done


def silent(stage: str, done: float) -> None:
    """Ignore progress."""
