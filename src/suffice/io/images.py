"""Folders of images."""

import os
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.support.errors import InputError, listing, notify
from suffice.support.progress import track

_MOST_VALUES = 2**31
_DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L")


class ImageFolder(NamedTuple):
    """Images as rows x height x width, with a last axis of 3 if any has colour.

    ``labels`` holds each image's subfolder, or is None if the images lie in the folder itself.
    ``files`` holds their paths within the folder.
    """

    images: NDArray[Any]
    labels: NDArray[np.str_] | None
    files: list[str]


def read_images(
    folder: str | os.PathLike[str],
    size: tuple[int, int] | None = None,
    colour: bool | None = None,
) -> ImageFolder:
    """Read a folder of images, with one subfolder a class.

    Parameters
    ----------
    folder : str or path
        Hidden files are passed over, and so, with a notice, are files that are not images.
    size : (height, width), optional
        Resize to this. By default, images are resized to the commonest size, with a notice.
    colour : bool, optional
        Read in colour or in grey. By default, in colour if any image has it.

    Returns
    -------
    ImageFolder
        ``images``, ``labels`` and ``files``.
    """
    folder = Path(folder)
    paths = _image_paths(folder)
    headers = [_open(path, lambda image: (image.size[::-1], image.mode)) for path in paths]
    size = size or Counter(shape for shape, _ in headers).most_common(1)[0][0]
    if colour is None:
        colour = any(mode not in ("1", "L", "LA", *_DEEP_MODES) for _, mode in headers)
    if len(paths) * size[0] * size[1] * (3 if colour else 1) > _MOST_VALUES:
        raise InputError(
            f"{len(paths):,} images of {size[0]} x {size[1]} are too many values to hold. "
            "Ask for a smaller size."
        )
    files = [path.relative_to(folder).as_posix() for path in paths]
    if odd := [name for name, (shape, _) in zip(files, headers, strict=True) if shape != size]:
        notify(f"Resized {len(odd):,} images to {size[0]} x {size[1]}: {listing(odd, 3)}.")
    images = []
    with track("Reading images", len(paths)) as advance:
        for path in paths:
            images.append(_open(path, lambda image: _pixels(image, size, colour)))
            advance(1)
    return ImageFolder(np.stack(images), _labels(files), files)


def _image_paths(folder: Path) -> list[Path]:
    from PIL import Image

    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    visible = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    endings = {end for end, name in Image.registered_extensions().items() if name in Image.OPEN}
    paths = [
        path for path in visible if path.suffix.lower() in endings - {".h5", ".hdf", ".eps", ".ps"}
    ]
    if not paths:
        raise InputError(f"{folder} is a folder with no images in it. Name a table's file instead.")
    if others := sorted(set(visible) - set(paths)):
        notify(f"Passed over files that are not images: {listing((p.name for p in others), 3)}.")
    return paths


def _open(path: Path, read: Any) -> Any:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:
            turned = image.getexif().get(0x0112, 1) != 1
            return read(ImageOps.exif_transpose(image) if turned else image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(
            f"The image {path} cannot be read ({error}). Replace or remove it."
        ) from None


def _pixels(image: Any, size: tuple[int, int], colour: bool) -> NDArray[Any]:
    if image.mode in _DEEP_MODES:
        # Pillow would clip 16-bit values at 255. Put them on the 8-bit scale, as floats.
        grey = np.asarray(image.convert("F").resize(size[::-1])) / (1 if image.mode == "F" else 257)
        return np.stack([grey] * 3, axis=-1) if colour else grey
    return np.asarray(image.convert("RGB" if colour else "L").resize(size[::-1]))


def _labels(files: list[str]) -> NDArray[np.str_] | None:
    loose = [name for name in files if "/" not in name]
    if len(loose) == len(files):
        return None
    if loose:
        raise InputError(f"{listing(loose, 3)} lies in no class's subfolder. Move or remove it.")
    return np.array([name.split("/")[0] for name in files])
