"""Save a fitted model as safetensors with versioned JSON, and load it without running code."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from suffice.io.streams import check_exists
from suffice.provenance.run import note_file
from suffice.storage.classes import FORMS
from suffice.storage.migrations import STEPS, VERSION
from suffice.storage.packing import Packer, Unpacker, stored_name
from suffice.support.atomic import MODEL, replacing
from suffice.support.errors import InputError, listing
from suffice.support.version import __version__

_KEY = "suffice"
_OPENING = b'{"__metadata__":{"suffice":'
_MALFORMED = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted selector or explainer to a file, which is complete or left as it was.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of ``suffice`` or ``suffice.baselines``. A wrapped ``model=`` is
        left out, of a ``network=`` only the trained arrays are kept, and of an ``encoder=`` only
        the name.
    path : str or path
        Where to write. The usual extension is ``.suffice``.

    Notes
    -----
    A column of over twelve categories forgets those of under ten rows, which then count as gaps. If
    small categories are usual in it, it forgets only those under a third of the usual size, or of
    one or two rows, and a linear model has a shrunken weight for each of the others. ``--keep``,
    ``--categorical`` and a panel that is fitted in chunks keep them all.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import suffice
    >>> from sklearn.datasets import load_wine
    >>> panel = suffice.ColumnSelector(k=3).fit(load_wine().data)
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "panel.suffice"
    >>> suffice.save(panel, path)
    >>> suffice.load(path).selected_.tolist() == panel.selected_.tolist()
    True
    """
    if not isinstance(model, BaseEstimator):
        raise InputError(
            f"save takes a fitted selector or explainer and then a path, not a "
            f"{type(model).__name__}."
        )
    check_is_fitted(model, msg=f"Fit this {stored_name(model)} before saving it.")
    packer = Packer()
    packer.pack(model)
    # The description is a tensor, because safetensors limits its header to 100 MB.
    arrays = packer.arrays | {"objects": np.frombuffer(_compact(packer.objects).encode(), np.uint8)}
    header = {"version": VERSION, "written_by": __version__, "sha256": _checksum(arrays)}
    content = safetensors.numpy.save(arrays, {_KEY: _compact(header)})
    with replacing(path, MODEL) as scratch:
        scratch.write_bytes(content)


def load(path: str | os.PathLike[str], network: Any = None, encoder: Any = None) -> Any:
    """Read a model that ``save`` or ``--save`` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
        The model file.
    network : equinox.Module, optional
        For a model that was fitted with ``network=``, a network built in the same way. Its
        weights do not matter, because the saved ones take their place.
    encoder : function, str or path, optional
        For a model that was fitted with ``encoder=``: the same function, or where the same
        pretrained model now is. One that gives other vectors is refused when it first runs.

    Returns
    -------
    estimator
        The fitted model, which gives the same outputs as the one that was saved.
    """
    path = Path(path)
    try:
        header, arrays = _read(path)
        objects = _current_objects(path, header, arrays)
        for described in objects:
            _check_fields(path, described["class"], set(described["fields"]))
        model = Unpacker(arrays, network).build(objects)
    except InputError:
        raise
    except _MALFORMED as error:
        raise _damaged(path, f"its description is malformed: {error!r}") from None
    if not isinstance(model, BaseEstimator):
        raise _damaged(path, "it holds no estimator")
    if encoder is not None:
        if not hasattr(getattr(model, "space_", None), "encoder"):
            raise InputError(f"{path} was fitted without an encoder. Leave that out.")
        model.set_params(encoder=encoder).space_.encoder.use(encoder)
    return model


def is_model_file(path: Path) -> bool:
    """Whether a file is meant as a model, by its extension or its first bytes."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix == ".suffice" or file.read(24)[8:].startswith(b'{"__metadata__"')


def _read(path: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    check_exists(path, "a model file")
    note_file(path)
    with path.open("rb") as raw:
        opening = raw.read(8 + len(_OPENING))
    if not opening:
        raise InputError(f"{path} is empty. Save the model again.")
    foreign = InputError(
        f"{path} is not a suffice model file. Give one that --save or suffice.save wrote."
    )
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            if _KEY not in metadata:
                raise foreign
            header = json.loads(metadata[_KEY])
            if header["version"] > VERSION:
                raise InputError(
                    f"{path} has format version {header['version']}, which is newer than version "
                    f"{VERSION}, the latest that suffice {__version__} reads. Upgrade suffice."
                )
            return header, {key: file.get_tensor(key) for key in list(file.keys())}
    except safetensors.SafetensorError:
        if len(opening) > 8 and _OPENING.startswith(opening[8:]):
            raise _damaged(path, "it is truncated or was altered") from None
        raise foreign from None


def _current_objects(path: Path, header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Any:
    """Verify the checksum, and return the list of objects as the current version describes them."""
    in_header = _compact(header["objects"]) if header["version"] == 1 else ""
    if header["sha256"] != _checksum(arrays, in_header):
        raise _damaged(path, "its checksum does not match")
    objects = json.loads(in_header or arrays["objects"].tobytes())
    for version in range(header["version"], VERSION):
        STEPS[version](objects)
    return objects


def _check_fields(path: Path, name: str, fields: set[str]) -> None:
    form = FORMS.get(name)
    if form and (absent := form.required - fields):
        raise _damaged(path, f"its {name} lacks {listing(sorted(absent))}")
    if unknown := [f"{name}.{f}" for f in fields - form.attributes.keys()] if form else [name]:
        raise InputError(
            f"{path} holds {listing(sorted(unknown))}, which suffice {__version__} "
            "does not know. If a newer version wrote the file, upgrade suffice."
        )


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _checksum(arrays: dict[str, NDArray[Any]], text: str = "") -> str:
    digest = hashlib.sha256(text.encode())
    for key, array in sorted(arrays.items()):
        digest.update(_compact([key, array.dtype.name, array.shape]).encode())
        digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).tobytes())
    return digest.hexdigest()


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is damaged: {cause}. Copy it again, or fit and save the model again."
    )
