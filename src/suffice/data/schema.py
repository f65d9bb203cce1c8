"""The one encoder of columns: any table to a matrix of numbers, and back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column, SetAside, infinite_values
from suffice.data.column_types import (
    guess_column,
    may_have_codes,
    warn_of_zeros,
    with_found_codes,
    without_rare_categories,
)
from suffice.data.containers import build_frame, columns_of, has_long_integers, in_zone_of, is_frame
from suffice.data.features import gap_codes, positions
from suffice.data.labels import are_strings, label_of, name_of, numbered
from suffice.data.matching import match_names
from suffice.data.matrices import Matrix, dense, infinite_columns, ranges, whole_columns
from suffice.data.table import Header, Table, declared_categorical, declared_orders
from suffice.support.arguments import Key
from suffice.support.errors import InputError, counted, folding, listing, nearest, notify, silenced

_WIDE = 200


@dataclass(frozen=True)
class Schema:
    """The columns of a table as fitting found them. ``named`` is false for a bare array.

    A gap in a column that had none is an answer that is lacking, unless ``gaps_are_answers``, as
    they are in model files of versions 1 and 2. ``genes`` says that the columns are those of an
    AnnData object.
    """

    columns: tuple[Column, ...]
    named: bool
    gaps_are_answers: bool = False
    genes: bool = False

    @classmethod
    @folding()
    def infer(
        cls,
        X: Any,
        *,
        ignore: Key | Iterable[Key] | None = None,
        keep: Key | Iterable[Key] | None = None,
        categorical: Key | Iterable[Key] | None = None,
        missing: Mapping[Key, Any] | None = None,
        keep_rare: bool = False,
    ) -> "Schema":
        """Find each column's kind, and set aside, with a notice, those that are no features.

        ``ignore`` sets columns aside and ``keep`` stops that from happening to them.
        ``categorical`` marks numbers as categories. Either, like a categorical dtype, keeps ``Aa``
        and ``AA`` apart, and ``NA`` as a category. ``missing`` maps a column to the value,
        or the values, that stand for a gap in it. Codes such as -999 are found unasked, except in
        the columns of ``keep``. Nothing is set aside from a plain array of numbers, and its values
        are first checked by ``codes``. Rare categories are forgotten, unless ``keep_rare``.
        """
        if isinstance(X, Matrix) and (categorical or missing):
            option = "categorical" if categorical else "missing"
            raise InputError(f"{option} does not apply to sparse matrices or to AnnData.")
        table = Table(X)
        names = table.names
        ignored, kept = set(positions(ignore, names)), set(positions(keep, names))
        if clash := ignored & kept:
            raise InputError(f"{listing(names[j] for j in clash)} is both ignored and kept.")
        categories = set(positions(categorical, names))
        declared = declared_categorical(X)
        verbatim, kept = kept | categories | declared, kept | categories
        categories |= declared
        gaps = gap_codes(missing, names)
        plain = {} if table.matrix is None else _plain_columns(table.matrix, names)
        columns = []
        for j, name in enumerate(names):
            if j in ignored:
                columns.append(Column(name, "ignored", set_aside=SetAside.REQUESTED))
            elif plain and j not in categories and j not in gaps:
                columns.append(plain[j])
            else:
                columns.append(
                    guess_column(
                        name,
                        table.column(j),
                        categorical=j in categories,
                        keep=j in kept or bool(plain),
                        gap_codes=gaps.get(j, ()),
                        verbatim=j in verbatim,
                        row_labels=j == 0 and name == "column_1" and "column_2" not in names,
                    )
                )
        for j in [] if isinstance(X, Matrix) else range(len(names)):
            if columns[j].kind == "numeric" and j not in kept:
                columns[j] = _with_codes(columns[j], table, j)
            elif columns[j].kind == "categorical" and j not in kept and not keep_rare:
                columns[j] = without_rare_categories(columns[j], table.column(j))
        for j, order in declared_orders(X).items():
            places = {str(value).strip(): place for place, value in enumerate(order)}
            found = [places.get(str(value).strip()) for value in columns[j].categories]
            if columns[j].kind == "categorical" and None not in found:
                ranked = tuple(columns[j].categories[i] for i in np.argsort(np.array(found)))
                columns[j] = replace(columns[j], categories=ranked, ordered=True)
        schema = cls(tuple(columns), table.named, genes=isinstance(X, Matrix) and table.named)
        schema._announce()
        return schema

    @cached_property
    def names(self) -> list[str]:
        """The names of all columns."""
        return [column.name for column in self.columns]

    @property
    def labelled(self) -> bool:
        """Whether the columns had labels, if only pandas's default ones."""
        return self.named or not are_strings(self.names)

    @cached_property
    def usable(self) -> NDArray[np.intp]:
        """The positions of the columns that are not ignored."""
        return np.flatnonzero([column.kind != "ignored" for column in self.columns])

    @property
    def usable_dates(self) -> list[int]:
        """The places of the dates among the usable columns."""
        return [i for i, j in enumerate(self.usable) if self.columns[j].kind == "date"]

    @cached_property
    def _all_plain(self) -> bool:
        return are_plain(self.columns)

    def kinds(self) -> dict[str, str]:
        """Map each name to ``numeric``, ``categorical`` or ``ignored``. Dates are numeric."""
        return {c.name: "numeric" if c.kind == "date" else c.kind for c in self.columns}

    @folding()
    def codes(
        self, X: Any, columns: Sequence[int] | NDArray[np.integer] | None = None
    ) -> NDArray[np.floating]:
        """Encode X as rows x ``columns`` (all by default): numbers, category indices and NaN.

        X need not have the ignored columns, which come back as NaN. A ``Matrix`` keeps its form,
        so its ignored columns hold any values. The result may be X itself: never write to it.
        """
        table = Table(X)
        whole = columns is None and len(table.names) == len(self.columns)
        bare = table.matrix is not None and not table.named and whole and self._all_plain
        if bare and (isinstance(X, Matrix) or not _has_new_codes(table.matrix, self.columns)):
            return _checked(table.matrix, self.columns)
        wanted = list(range(len(self.columns)) if columns is None else columns)
        specs = [self.columns[j] for j in wanted]
        found = self.locate(table.header, [j for j in wanted if self.columns[j].kind != "ignored"])
        sources = [found[j] for j in wanted]
        read = [c for c in specs if c.kind != "ignored"] if isinstance(X, Matrix) else specs
        if table.matrix is not None and are_plain(read):
            in_order = sources == list(range(len(table.names)))
            matrix = table.matrix if in_order else table.matrix[:, sources]
            if isinstance(X, Matrix) or not _has_new_codes(matrix, specs):
                return _checked(matrix, specs)
        codes = np.full((table.n_rows, len(wanted)), np.nan, order="F")
        for i, (column, source) in enumerate(zip(specs, sources, strict=True)):
            if column.kind != "ignored":
                codes[:, i] = column.encode(table.column(source))
        return codes

    def decode(
        self,
        codes: NDArray[np.floating],
        columns: Sequence[int] | NDArray[np.integer] | None = None,
        *,
        like: Any = None,
        given: Sequence[int] = (),
    ) -> Any:
        """Undo ``codes``. The result is a frame of ``like``'s library, or else an array.

        In the columns ``given``, the categories of ``like`` stay as they are, even unseen ones.
        """
        specs = self.columns if columns is None else [self.columns[j] for j in columns]
        if not is_frame(like) and all(column.kind == "numeric" for column in specs):
            return codes
        values = {column.name: column.decode(codes[:, i]) for i, column in enumerate(specs)}
        if kept := [j for j in given if self.columns[j].kind == "categorical"]:
            table = Table(like)
            with silenced():  # Encoding these rows has said how their columns matched.
                sources = self.locate(table.header, given)
            for j in kept:
                self.columns[j].restore(values[self.names[j]], table.column(sources[j]))
        if is_frame(like):
            if dates := [column.name for column in specs if column.kind == "date"]:
                own = columns_of(like)
                values |= {n: in_zone_of(own[n], values[n]) for n in dates if n in own}
            return build_frame(values, like)
        array = np.column_stack([v.astype(object) for v in values.values()])
        others = {v for c in specs if c.kind != "numeric" for v in values[c.name].tolist()}
        others |= {v for c in specs for v in c.categories}
        numeric = all(isinstance(v, int | float | None) for v in others)
        return array.astype(float) if numeric and not has_long_integers(others) else array

    def understand(self, header: Header) -> Header:
        """Count pandas's default labels, 0 onward, as labels if the other side's are numbers too.

        Otherwise a frame with those labels has no names, like an array.
        """
        if header.named == self.named or not numbered(self.names if self.named else header.names):
            return header
        if are_strings(header.names) or not self.labelled:
            return header
        known = {label_of(name): name for name in self.names}
        names = [known.get(label, name_of(label)) for label in map(label_of, header.names)]
        return header._replace(names=names, named=True)

    def is_keyed(self, header: Header) -> bool:
        """Whether a header's columns, once understood, must match by label and not in order."""
        return header.named and (self.named or (self.labelled and not are_strings(header.names)))

    def locate(
        self, header: Header, needed: Sequence[int] | None = None, optional: Collection[int] = ()
    ) -> list[int]:
        """Return where each column lies in a new table, or -1 if it is absent and not needed.

        Columns match by name. If either side has no names, they match in order, and the table
        has all the columns, just those ``needed``, or all but those ignored on request.
        Where they match by name, it may lack the ``optional`` ones among those needed.
        """
        header = self.understand(header)
        if header.names == self.names:
            return list(range(len(self.names)))
        asked = self.usable.tolist() if needed is None else needed
        wanted = [self.names[j] for j in asked if j not in optional]
        names = header.names
        if not (self.is_keyed(header) or (header.named and set(wanted) <= set(names))):
            names = self._names_in_order(header, [self.names[j] for j in asked])
        sources = match_names(self.names, names)
        matched = {name: names[j] for name, j in zip(self.names, sources, strict=True) if j >= 0}
        if absent := [name for name in wanted if name not in matched]:
            hint = nearest(absent[0], set(names) - set(matched.values()))
            raise InputError(
                f"{header.title} lacks {counted(len(absent), 'column')} that the model needs: "
                f"{listing(map(label_of, absent))}. {hint or 'Add or rename them.'}"
            )
        if respelt := [name for name in wanted if matched[name] != name]:
            notify(f"Took {listing(matched[name] for name in respelt)} for {listing(respelt)}.")
        return sources

    def _names_in_order(self, header: Header, wanted: list[str]) -> Sequence[str]:
        """Name the columns of a new table by their order."""
        count = sum(name not in header.beside for name in header.names)
        asked_for = [c.name for c in self.columns if c.set_aside != SetAside.REQUESTED]
        for layout in ([n for n in self.names if n not in header.beside], wanted, asked_for):
            if len(layout) == count:
                in_order = iter(layout)
                return [name if name in header.beside else next(in_order) for name in header.names]
        # A file with no header may come again with its target, and its made-up names then agree.
        if self.named and count == len(self.names) + 1 and set(wanted) <= set(header.names):
            return header.names
        remedy = "Add a header that names them" if self.named else "Give those seen in fitting"
        raise InputError(  # scikit-learn's checks look for the words of the first sentence.
            f"{header.title} has {count} features, but suffice is expecting {len(self.names)} "
            f"features as input. {remedy}."
        )

    def _announce(self) -> None:
        by_reason = defaultdict(list)
        for column in self.columns:
            if column.set_aside not in (None, SetAside.REQUESTED):
                by_reason[column.reason].append(column.name)
        if by_reason:
            parts = "; ".join(f"{listing(names)}: {reason}" for reason, names in by_reason.items())
            notify(f"Set aside {parts}. To use it, pass --keep (keep=).")
        if len(self.usable) == 0:
            raise InputError("No column is left to use: every one is ignored or set aside.")


def are_plain(columns: Sequence[Column]) -> bool:
    """Whether these columns' numbers are their codes as they stand."""
    return all(column.kind == "numeric" and not column.gap_codes for column in columns)


def _plain_columns(matrix: Any, names: list[str]) -> dict[int, Column]:
    rows = zip(names, *ranges(matrix), whole_columns(matrix), strict=True)
    return {
        j: Column(name, "numeric", (), low, high, gaps, whole=whole)
        for j, (name, low, high, gaps, whole) in enumerate(rows)
    }


def _with_codes(column: Column, table: Table, position: int) -> Column:
    if may_have_codes(column, wide=len(table.names) > _WIDE):
        raw = table.column(position)
        column = with_found_codes(column, raw, "If it is a value, pass --keep (keep=).")
        warn_of_zeros(column, raw)
    return replace(column, finds_codes=True)


def _has_new_codes(matrix: Any, columns: Sequence[Column]) -> bool:
    lows, highs, _ = ranges(matrix)
    return any(
        (low < column.low or high > column.high) and column.new_codes(np.array([low, high]))
        for column, low, high in zip(columns, lows, highs, strict=True)
    )


def _checked(matrix: Any, columns: Sequence[Column]) -> NDArray[np.floating]:
    if matrix.dtype not in (np.float32, np.float64):
        matrix = matrix.astype(np.float64)
    if found := infinite_columns(matrix):
        raise infinite_values(columns[found[0]].name, dense(matrix[:, found[:1]])[:, 0])
    return matrix
