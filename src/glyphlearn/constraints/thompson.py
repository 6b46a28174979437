"""Thompson's construction, which turns a regular expression into a nondeterministic automaton.

Only Python's own parser gives a pattern exactly Python's meaning, and it is private. This is the one module
that uses it, and it is imported only when a pattern is given.
"""

import warnings
from collections.abc import Callable
from functools import cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

MAX_STEPS = 2_000_000  # Building an automaton is given up after about a second.
NODE_STEPS = 10  # Adding a node takes about as long as this many steps.
ONE_CHARACTER = "LITERAL", "NOT_LITERAL", "ANY", "IN", "CATEGORY"
IRREGULAR = {
    "ASSERT": "look-around",
    "ASSERT_NOT": "look-around",
    "FAILURE": "look-around",
    "GROUPREF": "a back-reference",
    "GROUPREF_EXISTS": "a back-reference",
    "ATOMIC_GROUP": "an atomic group",
    "POSSESSIVE_REPEAT": "a possessive repeat",
}

State = tuple[frozenset[int], str]  # A set of nodes, and the class of the last character, which anchors need.
Closure = tuple[list[tuple[Any, set[int]]], bool]  # Each test with its targets, and whether it accepts.
START: State = frozenset([0]), ""


class PatternNfa:
    """The nondeterministic automaton of a pattern, over code points. Node 0 starts and node 1 accepts.

    `tests` maps a node to a test of one character and the node that it leads to. `epsilons` lists, for each
    node, the edges that read nothing, each with the anchor (such as `\\b`) that must hold there, if any.
    """

    def __init__(self, pattern: str, reverse: bool) -> None:
        with warnings.catch_warnings(action="ignore"):  # Python warns that it may read [[ otherwise one day.
            tree = _parser.parse(pattern)
        self.reverse, self.steps = reverse, 0
        self.tests: dict[int, tuple[Callable[[str], object], int]] = {}
        self.epsilons: list[list[tuple[int, Callable[[str, int], object] | None]]] = [[], []]
        self.compiled = cache(_compile)
        self.epsilons[self._sequence(tree, tree.state.flags, 0)].append((1, None))
        self.has_anchors = any(anchor for edges in self.epsilons for _, anchor in edges)
        self._closures: dict[tuple[frozenset[int], str, str], Closure] = {}

    def step(self, state: State, text: str) -> State:
        """Return the state after reading `text`. It has no nodes if the pattern cannot go on that way."""
        nodes, before = state
        for char in text[::-1] if self.reverse else text:
            kind = self._kind(char)
            tests = self.closure(nodes, before, kind)[0]
            self._count(len(tests))
            nodes, before = frozenset().union(*(to for test, to in tests if test(char))), kind
        return nodes, before

    def accepts(self, state: State) -> bool:
        """Return whether the text may end in this state."""
        return self.closure(*state, "")[1]

    def _kind(self, char: str) -> str:
        """Return a stand-in of the character's class for `\\b`: ASCII word, other word, or non-word."""
        if not self.has_anchors or not (char.isalnum() or char == "_"):
            return " "
        return "a" if char.isascii() else "é"

    def closure(self, nodes: frozenset[int], before: str, after: str) -> Closure:
        """Return the nodes' epsilon closure between characters of these classes. Each is found once."""
        if (key := (nodes, before, after)) not in self._closures:
            self._closures[key] = self._closure(*key)
        return self._closures[key]

    def _closure(self, nodes: frozenset[int], before: str, after: str) -> Closure:
        before, after = (after, before) if self.reverse else (before, after)
        seen, waiting = set(nodes), list(nodes)
        tests: dict[Any, set[int]] = {}
        for node in waiting:
            if node in self.tests:
                tests.setdefault(self.tests[node][0], set()).add(self.tests[node][1])
            for target, anchor in self.epsilons[node]:
                if target not in seen and (anchor is None or anchor(before + after, len(before))):
                    seen.add(target)
                    waiting.append(target)
        self._count(len(seen))
        return list(tests.items()), 1 in seen

    def _count(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise ValueError("it takes too many states; use smaller counts or fewer alternatives")

    def _after(self, *nodes: int, anchor: Any = None) -> int:
        """Add a node with an epsilon edge from each of `nodes`, and return it."""
        self._count(NODE_STEPS)
        for node in nodes:
            self.epsilons[node].append((len(self.epsilons), anchor))
        self.epsilons.append([])
        return len(self.epsilons) - 1

    def _sequence(self, items: Any, flags: int, node: int) -> int:
        """Add a sequence of parsed items after `node`, and return the node at its end."""
        for operator, argument in reversed(items) if self.reverse else items:
            node = self._item(operator, argument, flags, self._after(node))
        return node

    def _item(self, operator: Any, argument: Any, flags: int, node: int) -> int:
        match operator.name:
            case name if name in IRREGULAR:
                raise ValueError(f"it has {IRREGULAR[name]}, which is not supported")
            case "SUBPATTERN":
                return self._sequence(argument[3], _compiler._combine_flags(flags, *argument[1:3]), node)
            case "BRANCH":
                return self._after(*[self._sequence(branch, flags, node) for branch in argument[1]])
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeat(argument, flags, node)
            case "AT":
                return self._after(node, anchor=self.compiled((operator, argument), flags))
            case name if name not in ONE_CHARACTER:
                raise LookupError(f"unknown operator {name}")
        item = operator, tuple(argument) if isinstance(argument, list) else argument
        self.tests[node] = self.compiled(item, flags), self._after()
        return self.tests[node][1]

    def _repeat(self, repeat: tuple[int, int, Any], flags: int, node: int) -> int:
        least, most, items = repeat
        for _ in range(least):
            node = self._after(self._sequence(items, flags, node))
        if most == _parser.MAXREPEAT:
            self.epsilons[self._sequence(items, flags, node)].append((node, None))
            return self._after(node)
        exits = [node]
        for _ in range(most - least):
            exits.append(self._after(self._sequence(items, flags, exits[-1])))
        return self._after(*exits)


def _compile(item: tuple[Any, Any], flags: int) -> Callable[..., object]:
    """Compile one parsed character class or anchor with Python's own engine, and return its `match`."""
    return cache(_compiler.compile(_parser.SubPattern(_parser.State(), [item]), flags).match)
