"""What the config or the source says about the order of a column's categories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Orders:
    """`listed` has the levels of each column whose order was chosen, with those that no row has.
    `ranked` are the columns that the source marks as ordered factors. `controls` has the level
    that a factor's questions start `from`, where they agree on one."""

    listed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ranked: frozenset[str] = frozenset()
    controls: Mapping[str, str] = field(default_factory=dict)


NO_ORDERS = Orders()


def is_alphabetical(levels: Sequence[str]) -> bool:
    return list(levels) in (sorted(levels), sorted(levels, key=str.casefold))
