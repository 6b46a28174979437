"""How a model did on labelled images."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from glyphlearn.model.summary import Confusion, commonest_confusions
from glyphlearn.results import REFUSED, Result


class TradeOff(NamedTuple):
    """At one threshold: the shares of taught images read, of those wrong, and of untaught ones read."""

    min_confidence: float
    read: float | None
    wrong: float | None
    false_accept: float | None


@dataclass(frozen=True)
class Evaluation:
    """Each image's label and result: `taught` if the model knows the label, `untaught` if not, or `_unknown`.

    `errors` are the results of the files that could not be read. A share of nothing is None.
    """

    taught: list[tuple[str, Result]]
    untaught: list[tuple[str, Result]]
    errors: list[Result]
    min_confidence: float
    _estimate_false_accept: Callable[[float], float | None]

    @property
    def error(self) -> float | None:
        """The share of taught images whose guess is wrong, whether or not it was refused."""
        return _share([result.guess != label for label, result in self.taught])

    @property
    def refusals(self) -> dict[str, int]:
        """How many taught images have each status other than "read"."""
        return dict(Counter(result.status for _, result in self.taught if result.status != "read"))

    @property
    def confusions(self) -> list[Confusion]:
        return commonest_confusions((label, result.guess or REFUSED) for label, result in self.taught)

    def trade_off(self, min_confidence: float | None = None) -> TradeOff:
        """Without untaught images, the false accepts are the estimate from teaching."""
        least = self.min_confidence if min_confidence is None else min_confidence

        def accepted(result: Result) -> bool:
            return result.confidence >= least and result.confidence > 0

        return TradeOff(
            least,
            _share([accepted(result) for _, result in self.taught]),
            _share([result.guess != label for label, result in self.taught if accepted(result)]),
            _share([accepted(result) for _, result in self.untaught])
            if self.untaught
            else self._estimate_false_accept(least),
        )


def _share(flags: list[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None
