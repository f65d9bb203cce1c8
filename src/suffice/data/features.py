"""Turn the names, groups and costs that users give into positions and arrays."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.labels import Name, name_of, public_name
from suffice.data.matching import match_names
from suffice.support.arguments import Groups, Key, Keys, check_number
from suffice.support.errors import InputError, unknown_name


def positions(keys: Key | Iterable[Key] | None, names: Sequence[str]) -> list[int]:
    """Find names or positions among ``names``, in the order given and without repeats."""
    return [] if keys is None else list(dict.fromkeys(_each_position(keys, names)))


def gap_codes(
    missing: Mapping[Key, Any] | None, names: Sequence[str]
) -> dict[int, tuple[Any, ...]]:
    """Read ``missing=``, which maps a column, or ``*`` for all, to one value or to several."""
    codes: dict[int, tuple[Any, ...]] = {}
    for key, given in ({} if missing is None else missing).items():
        values = tuple(np.array(given, dtype=object).ravel().tolist())
        for j in range(len(names)) if key == "*" else positions([key], names):
            codes[j] = codes.get(j, ()) + values
    return codes


def cost_in_words(cost: float) -> str:
    """Write a cost to the hundredth, or a small one to three digits."""
    return f"{cost:,.2f}".removesuffix(".00") if abs(cost) >= 1 else f"{cost + 0.0:.3g}"


def _each_position(keys: Key | Iterable[Key], names: Sequence[str]) -> list[int]:
    """A whole number is a position only if no column has a number for its label."""
    labels = {public_name(name): j for j, name in enumerate(names) if isinstance(name, Name)}
    whole = isinstance(keys, str) or (isinstance(keys, tuple) and name_of(keys) in names)
    wanted: list[Any] = list(keys) if np.iterable(keys) and not whole else [keys]
    if len(wanted) == len(names) and all(isinstance(key, bool | np.bool_) for key in wanted):
        return np.flatnonzero(wanted).tolist()
    by_position = not any(isinstance(label, Real) for label in labels)
    words = [name_of(key) for key in wanted if not (by_position and isinstance(key, Integral))]
    where = dict(zip(words, match_names(words, names), strict=True))
    found = []
    for key in wanted:
        if by_position and isinstance(key, Integral) and not isinstance(key, bool):
            if not 0 <= int(key) < len(names):
                raise InputError(f"There is no column {key}: positions run 0 to {len(names) - 1}.")
            found.append(int(key))
        elif isinstance(key, Hashable) and (j := labels.get(key, where.get(name_of(key), -1))) >= 0:
            found.append(j)
        else:
            raise unknown_name(key, names)
    return found


@dataclass(frozen=True)
class Features:
    """The units that get selected. ``owner[j]`` is column j's feature, or -1 if it has none."""

    names: tuple[str, ...]
    column_names: tuple[str, ...]
    owner: NDArray[np.intp]

    @classmethod
    def of(
        cls, column_names: Sequence[str], usable: Iterable[int], groups: Groups | None = None
    ) -> "Features":
        """Make one feature of each group, and one of each other usable column."""
        group_of = _group_names(column_names, groups)
        owner = np.full(len(column_names), -1, dtype=np.intp)
        index: dict[str, int] = {}
        for j in usable:
            owner[j] = index.setdefault(group_of.get(j, column_names[j]), len(index))
        return cls(tuple(index), tuple(column_names), owner)

    def __len__(self) -> int:
        return len(self.names)

    def columns(self, feature: int) -> NDArray[np.intp]:
        """The positions of a feature's columns."""
        return np.flatnonzero(self.owner == feature)

    def find(self, keys: Key | Iterable[Key] | None) -> list[int]:
        """Find features by their own name, or by the name or position of one of their columns."""
        if keys is None:
            return []
        owners = self._owners(keys)
        for name, owner in owners:
            if owner < 0:
                raise InputError(
                    f"Column {name!r} is set aside, so it is no feature. To use it, pass --keep "
                    "(keep=)."
                )
        return list(dict.fromkeys(owner for _, owner in owners))

    def from_sklearn_names(self, keys: Any) -> Any:
        """Replace ``x0`` onward, which scikit-learn calls an array's columns, with positions."""
        if keys is None:
            return None
        return [
            int(key[1:]) if _is_sklearn_name(key) and key not in self.names else key
            for key in (keys if np.iterable(keys) and not isinstance(keys, str) else [keys])
        ]

    def count(self, keys: Keys) -> NDArray[np.float64]:
        """Count the named columns in each feature. A group's name names all its columns."""
        named = np.zeros(len(self.owner), dtype=bool)
        groups = list(self._groups(keys))
        for j in positions(keys, [*self.column_names, *groups]):
            if j < len(named):
                named[j] = True
            else:
                named |= self.owner == self.names.index(groups[j - len(named)])
        owners = self.owner[named]
        return np.bincount(owners[owners >= 0], minlength=len(self)).astype(np.float64)

    def _groups(self, keys: Any) -> dict[str, int]:
        """Map the groups that ``keys`` may name to their features. Booleans mark only columns."""
        if np.iterable(keys) and all(isinstance(key, bool | np.bool_) for key in keys):
            return {}
        columns = set(self.column_names)
        return {name: i for i, name in enumerate(self.names) if name not in columns}

    def _owners(self, keys: Key | Iterable[Key]) -> list[tuple[str, int]]:
        """Pair the name that each key stands for with its feature, or -1 if it is set aside."""
        groups = self._groups(keys)
        owners, names = [*self.owner.tolist(), *groups.values()], [*self.column_names, *groups]
        return [(names[j], owners[j]) for j in _each_position(keys, names)]

    def costs(self, costs: Mapping[Key, float] | Sequence[float] | None) -> NDArray[np.float64]:
        """Price each feature: 1, unless ``costs`` names it. A group is charged once.

        ``costs`` is a mapping, or has one number a column. A group that is priced through
        its columns costs as much as the dearest of them.
        """
        if costs is None:
            return np.ones(len(self))
        if hasattr(costs, "items"):
            pairs = list(costs.items())
        elif len(costs) == len(self.owner):
            pairs = [
                (self.column_names[j], cost) for j, cost in enumerate(costs) if self.owner[j] >= 0
            ]
        else:
            raise InputError(f"costs has {len(costs)} numbers for {len(self.owner)} columns.")
        prices = np.full(len(self), np.nan)
        for (key, cost), (_, feature) in zip(
            pairs, self._owners([key for key, _ in pairs]), strict=True
        ):
            check_number(f"The cost of {key!r}", cost, zero=True)
            if feature >= 0:
                prices[feature] = np.fmax(prices[feature], cost)
        return np.nan_to_num(prices, nan=1.0)

    def to_columns(self, masks: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Spread masks over features to masks over the original columns."""
        return masks[..., self.owner] & (self.owner >= 0)


def _is_sklearn_name(key: Any) -> bool:
    return isinstance(key, str) and re.fullmatch("x[0-9]+", key) is not None


def _group_names(column_names: Sequence[str], groups: Groups | None) -> dict[int, str]:
    if groups is None:
        return {}
    named = groups.items() if isinstance(groups, Mapping) else [(None, keys) for keys in groups]
    group_of: dict[int, str] = {}
    for given, keys in named:
        members = positions(keys, column_names)
        name = " + ".join(column_names[j] for j in members) if given is None else str(given)
        if not members:
            raise InputError(f"The group {name!r} has no columns.")
        if name in column_names and column_names.index(name) not in members:
            raise InputError(f"The group {name!r} has the name of a column outside it.")
        for j in members:
            if group_of.setdefault(j, name) != name:
                raise InputError(
                    f"Column {column_names[j]!r} is in two groups, {group_of[j]!r} and {name!r}."
                )
    return group_of
