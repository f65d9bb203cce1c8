"""Read another tool's masks or attributions, and match them to the rows and features of X."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import as_labels, spelling
from suffice.data.containers import count_rows, in_memory, is_frame, is_pandas
from suffice.data.features import Features
from suffice.data.labels import are_strings, default_names, name_of
from suffice.data.table import Table
from suffice.explanation.evaluator.predictor import top_features
from suffice.explanation.explanation import LISTED, SEPARATOR
from suffice.io.format import FileFormat
from suffice.labelled.spaces.space import Masks, Space, sum_by_owner
from suffice.labelled.spaces.table import TableSpace
from suffice.labelled.spaces.text import TextSpace
from suffice.support.arguments import check_count
from suffice.support.errors import InputError, listing, notify, silenced, unknown_name

_TRUTHS = {"true": 1.0, "yes": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "0": 0.0}
#: The column of the ``-o`` file of ``suffice explain`` that marks the rows it was not fitted on.
HELD_OUT = "held_out"
# [CLS], <s> and their like, and the marks by which WordPiece and BPE join or part pieces.
_SPECIAL = re.compile(r"\[[A-Z]+\]|</?[a-z]+>|<\|\w+\|>")
_JOINING_MARKS = re.compile("^##|[Ġ▁Ċ]")


def open_masks(given: Any) -> Any:
    """Read a file of masks: as an array if its rows have several axes, and else as a frame.

    Anything but a path is only brought into memory.
    """
    if not isinstance(given, str | os.PathLike):
        return in_memory(given)
    from suffice.io.read import open_table

    source = open_table(Path(given), FileFormat())
    if LISTED in source.names:
        source.declare(source.names)  # Its values are numbers in some rows and words in others.
    frame, shape = source.read(), source.shape
    return frame.drop(source.labels).to_numpy().reshape(-1, *shape) if len(shape) > 1 else frame


def read_masks(
    given: Any, X: Any, space: Space, top_k: int | None = None, id_column: str | None = None
) -> Masks:
    """Return rows x features masks from masks, or from the ``top_k`` attributions by size.

    ``given`` is an array, a frame, a file, or an object with ``values`` and ``feature_names``
    such as a ``shap.Explanation``. Attributions of one feature's parts are summed first, and
    a feature whose attribution is exactly zero is never shown.
    """
    if top_k is not None:
        check_count("top_k", top_k, most=len(space.features))
    given, names = open_masks(given), None
    if is_frame(given):
        numbers, names = _from_frame(given, X, space, id_column)
    elif hasattr(given, "values") and hasattr(given, "feature_names"):
        numbers, names = _from_explanation(given, X, space)
    elif isinstance(given, list | tuple) and _one_for_each_class(given, count_rows(X)):
        numbers = np.moveaxis(_as_numbers(given), 0, -1)
    else:
        numbers = _as_numbers(given)
    if numbers.ndim < 2 or len(numbers) != count_rows(X):
        raise InputError(
            f"The masks have shape {numbers.shape}, but the data has {count_rows(X):,} rows. "
            "Give one row of masks for each."
        )
    _check_numbers(numbers, top_k)
    if isinstance(space, TableSpace):
        if numbers.ndim > (2 if top_k is None else 3):
            raise InputError(f"The masks have shape {numbers.shape}. Give rows x columns.")
        owners = owners_of_columns(numbers.shape[1], names, X, space)
        if (numbers[:, owners < 0] != 0).any():
            notify("The masks mark columns that are set aside. Those marks were dropped.")
        numbers = sum_by_owner(numbers, owners, len(space.features))
        # With one attribution for each class, a feature's size is the sum of their sizes.
        sizes = abs(numbers).reshape(*numbers.shape[:2], -1).sum(axis=2)
    else:
        classes = [numbers] if top_k is None else space.by_class(numbers)
        sizes = np.sum([abs(space.pool(each, X)) for each in classes], axis=0)
    return sizes > 0 if top_k is None else top_features(sizes, sizes > 0, top_k)


def _from_explanation(given: Any, X: Any, space: Space) -> tuple[NDArray[Any], Any]:
    """Read a ``shap.Explanation``, whose values for text belong to tokens and not to words."""
    if isinstance(space, TextSpace):
        tokens = getattr(given, "data", None)
        tokens = given.feature_names if tokens is None else tokens
        if tokens is None or not len(tokens) == len(given.values) == count_rows(X):
            raise InputError(
                "The attributions do not list the tokens of each sentence, so they cannot be "
                "matched to its words. Give an array with one value a word."
            )
        return by_word(given.values, tokens, space.words(X)), None
    names = given.feature_names
    # SHAP makes these names up when it is given an array.
    made_up = names is not None and all(str(name) == f"Feature {j}" for j, name in enumerate(names))
    if made_up and not set(names) <= set(space.features.column_names):
        names = None
    return _as_numbers(given.values), names


def _one_for_each_class(given: Sequence[Any], n_rows: int) -> bool:
    return 0 < len(given) != n_rows and np.ndim(given[0]) > 1 and len(given[0]) == n_rows


def _as_numbers(given: Any) -> NDArray[Any]:
    try:
        numbers = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
        return numbers if numbers.dtype.kind in "bf" else numbers.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("The masks are not a rectangular array of numbers or booleans.") from None


def _check_numbers(numbers: NDArray[Any], top_k: int | None) -> None:
    if not (finite := np.isfinite(numbers).reshape(len(numbers), -1).all(axis=1)).all():
        raise InputError(
            f"Row {int(np.argmin(finite)) + 1:,} of the masks has a missing or infinite value."
        )
    if top_k is None and (other := (numbers != 0) & (numbers != 1)).any():
        raise InputError(
            f"Masks hold only 0 and 1, but these hold {numbers[other][0]:g}. If they are "
            "attributions, say how many features to keep, with --top-k (top_k=)."
        )


def _from_frame(
    given: Any, X: Any, space: Space, id_column: str | None
) -> tuple[NDArray[Any], list[str] | None]:
    table = Table(given)
    header = (
        space.schema.understand(table.header) if isinstance(space, TableSpace) else table.header
    )
    identifier = shared_identifier(given, X, space, id_column)
    rows = matching_rows(given, X, identifier)
    if LISTED in table.names and LISTED not in space.features.column_names:
        return _from_lists(table, space.features)[rows], list(space.features.names)
    set_aside = set_aside_names(space)
    wanted = [
        j for j, name in enumerate(header.names) if name != identifier and name not in set_aside
    ]
    if not wanted:
        raise InputError("The masks have no column besides identifiers.")
    numbers = np.column_stack([_column_numbers(table, j) for j in wanted])[rows]
    keyed = isinstance(space, TableSpace) and space.schema.labelled and header.named
    nameless = not header.named or (not keyed and not are_strings(header.names))
    nameless |= are_strings(header.names) and header.names == default_names(len(header.names))
    if nameless and len(wanted) == len(table.names):
        return numbers, None
    return numbers, [header.names[j] for j in wanted]


def _column_numbers(table: Table, position: int) -> NDArray[np.float64]:
    raw = table.column(position)
    if isinstance(raw, np.ndarray):
        return raw
    labels = as_labels(raw)
    if words := [value for value in labels.values if spelling(value) not in _TRUTHS]:
        raise InputError(
            f"Column {table.names[position]!r} of the masks holds {listing(words, 2)}. If it "
            "identifies the rows, name it with --id (id_column=)."
        )
    return np.array([*(_TRUTHS[spelling(value)] for value in labels.values), np.nan])[labels.index]


def _from_lists(table: Table, features: Features) -> Masks:
    labels = as_labels(table.column(table.names.index(LISTED)))
    masks = np.zeros((len(labels.values) + 1, len(features)), dtype=bool)
    for mask, text in zip(masks, labels.values, strict=False):
        mask[features.find([name for name in str(text).split(SEPARATOR) if name])] = True
    return masks[labels.index]


def set_aside_names(space: Space) -> set[str]:
    """Name the columns of a table that are no features."""
    columns = space.schema.columns if isinstance(space, TableSpace) and space.schema.named else ()
    return {column.name for column in columns if column.kind == "ignored"}


def shared_identifier(given: Any, X: Any, space: Space, id_column: str | None) -> str | None:
    """Return ``id_column``, or find a column of both that is no feature and tells rows apart."""
    if id_column is not None:
        return name_of(id_column)
    if not is_frame(X):
        return None
    for name in filter(set_aside_names(space).__contains__, Table(given).names):
        if name in Table(X).names:
            theirs, ours = _identifiers(given, name), _identifiers(X, name)
            if len(set(ours)) == len(ours) and len(set(theirs)) > 2:
                return name
    return None


def matching_rows(given: Any, X: Any, identifier: str | None) -> Any:
    """Return, for each row of X, the position of its masks in the frame ``given``."""
    if identifier is not None:
        theirs, ours = _identifiers(given, identifier), _identifiers(X, identifier)
        by = repr(identifier)
        notify(f"Matched the masks to the rows by {by}.")
    elif is_pandas(given) and is_pandas(X) and not given.index.equals(X.index):
        theirs, ours, by = list(given.index), list(X.index), "index"
        if theirs == list(range(len(ours))):
            if set(theirs) == set(ours):
                raise InputError(
                    "The masks are numbered from 0 and X has the same numbers in another order, "
                    "so they could match by position or by index. Give the masks X's index, or "
                    "pass an array to match by position."
                )
            return slice(None)
    else:
        return slice(None)
    where = {key: row for row, key in enumerate(theirs)}
    if len(where) < len(theirs):
        raise InputError(f"The masks cannot be matched by {by}, because its values repeat.")
    if absent := [key for key in ours if key not in where]:
        raise InputError(
            f"By {by}, {len(absent):,} of the {len(ours):,} rows have no mask: "
            f"{listing(absent, 3)}."
        )
    return np.array([where[key] for key in ours])


def marked_held_out(given: Any, X: Any, space: Space, id_column: str | None) -> Masks | None:
    """Mark the rows of X that a file of ``suffice explain`` calls held out. Else return None."""
    names = Table(given).names if is_frame(given) else []
    marks = [name for name in names if re.sub(r"\W", "_", name.lower()) == HELD_OUT]
    if not (marks and LISTED in names):
        return None
    with silenced():
        rows = matching_rows(given, X, shared_identifier(given, X, space, id_column))
    words = _identifiers(given, marks[-1])
    return np.array([_TRUTHS.get(spelling(word)) == 1 for word in words])[rows]


def _identifiers(frame: Any, name: str) -> list[str | None]:
    table = Table(frame)
    if name not in table.names:
        raise unknown_name(name, table.names)
    labels = as_labels(table.column(table.names.index(name)))
    words = [*(str(value).strip() for value in labels.values), None]
    return [words[i] for i in labels.index]


def owners_of_columns(width: int, names: Any, X: Any, space: TableSpace) -> NDArray[np.intp]:
    """Return the feature of each of the masks' columns, or -1 for one that is no feature."""
    features, schema = space.features, space.schema
    if names is not None and (schema.named or set(names) <= set(schema.names)):
        known = dict(zip(schema.names, features.owner, strict=True)) | {
            n: j for j, n in enumerate(features.names)
        }
        owners = np.array([_owner_of(str(name), known, space) for name in names])
        if absent := sorted(set(range(len(features))) - set(owners)):
            raise InputError(
                f"The masks lack {listing(features.names[j] for j in absent)}, which the data has. "
                "Add them, or leave them out of the data with --ignore (ignore=)."
            )
        return owners
    owners = space.owners(X)
    for candidate in (owners, owners[owners >= 0], np.arange(len(features))):
        if len(candidate) == width:
            return candidate
    raise InputError(
        f"The masks have {width:,} columns, but the data has {len(owners):,} columns, which make "
        f"{len(features):,} features. If they are one-hot, give them names."
    )


def _owner_of(name: str, known: dict[str, int], space: TableSpace) -> int:
    """Match a name, or a one-hot name such as ``colour_red`` or ``onehot__colour_red``."""
    spellings = (name, name.partition("__")[2])
    for spelt in spellings:
        if spelt in known:
            return known[spelt]
    prefixed = [
        (
            any(spelt[len(c.name) + 1 :].strip() == str(value) for value in c.categories),
            len(c.name),
            c.name,
        )
        for spelt in spellings
        for c in space.schema.columns
        if spelt.startswith(c.name) and spelt[len(c.name) :][:1] in ("_", "=", ":")
    ]
    if not prefixed:
        raise InputError(
            f"The masks have a column that the data lacks. {unknown_name(name, known)}"
        )
    return known[max(prefixed)[2]]


def by_word(
    attributions: Sequence[Any], tokens: Sequence[Any], sentences: list[list[str]]
) -> NDArray[np.float64]:
    """Return rows x words attributions, with the last axis of classes if they have one.

    Each row's ``tokens`` must spell its words, apart from case, accents and punctuation.
    """
    rows = [np.asarray(values, dtype=np.float64) for values in attributions]
    result = np.zeros((len(rows), max(map(len, sentences)), *rows[0].shape[1:]))
    for row, (values, given, words) in enumerate(zip(rows, tokens, sentences, strict=True)):
        text = " ".join(words)
        pieces = [_letters(_piece(str(token), text)) for token in given]
        letters = [_letters(word) for word in words]
        if "".join(pieces) != "".join(letters) or len(pieces) != len(values):
            raise InputError(
                f"The tokens of row {row + 1:,} of the attributions do not spell its sentence. "
                "Give the sentences that were explained, or an array with one value a word."
            )
        lengths = np.array([len(piece) for piece in pieces], dtype=np.intp)
        word_of_letter = np.repeat(np.arange(len(words)), [len(word) for word in letters])
        # A token that spans several words shares its value among them, by their letters.
        shares = (values.T / np.maximum(lengths, 1)).T
        np.add.at(result[row], word_of_letter, np.repeat(shares, lengths, axis=0))
    return result


def _piece(token: str, sentence: str) -> str:
    if _SPECIAL.fullmatch(token.strip()) and token.strip() not in sentence:
        return ""
    return _JOINING_MARKS.sub("", token)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
