"""Folders of images."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.data.images import LazyImages
from suffice.provenance.run import note_folder
from suffice.support.errors import InputError, listing, notify

_DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L")
_DEEP_TILE = re.compile(r";16[BLN]|65535")
_ORIENTATION = 0x0112
# An encoder shrinks the patches of a larger image anyway.
_LONGEST_LAZY_SIDE = 448


class ImageFolder(NamedTuple):
    """Images as rows x height x width, with a last axis of 3 if any has colour.

    ``labels`` holds each image's subfolder, or is None if the images lie in the folder itself.
    ``files`` holds their paths within the folder.
    """

    images: Any
    labels: NDArray[np.str_] | None
    files: list[str]


class _ImageHeader(NamedTuple):
    size: tuple[int, int]
    mode: str
    pages: int
    transparent: bool
    deep_colour: bool


def read_images(
    folder: str | os.PathLike[str],
    size: tuple[int, int] | None = None,
    colour: bool | None = None,
    *,
    lazy: bool = False,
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
    lazy : bool, default=False
        For an ``encoder=``: keep the pixels on disk, and read them when they are needed. The
        default size is then at most 448 pixels a side.

    Returns
    -------
    ImageFolder
        ``images``, ``labels`` and ``files``.

    Notes
    -----
    Colour is converted to 8-bit RGB, and 16-bit grey is scaled to the same range. A transparent
    background becomes white, or black behind a white drawing. Images with several pages or frames
    are refused.
    """
    folder = Path(folder)
    paths = _image_paths(folder)
    files = [path.relative_to(folder).as_posix() for path in paths]
    headers = dict(zip(files, (_open(path, _header) for path in paths), strict=True))
    if size is None:
        height, width = Counter(header.size for header in headers.values()).most_common(1)[0][0]
        scale = min(1, _LONGEST_LAZY_SIDE / max(height, width)) if lazy else 1
        size = math.ceil(scale * height), math.ceil(scale * width)
    if colour is None:
        colour = any(h.mode not in ("1", "L", "LA", *_DEEP_MODES) for h in headers.values())
    _announce(headers, size)
    note_folder(folder, files)
    images = LazyImages(
        partial(_open, read=partial(_pixels, size=size, colour=colour)),
        np.array([path.absolute() for path in paths]),
        (*size, 3) if colour else size,
        np.dtype(np.float32 if any(h.mode in _DEEP_MODES for h in headers.values()) else np.uint8),
    )
    return ImageFolder(images if lazy else np.asarray(images), _labels(files), files)


def _header(image: Any) -> _ImageHeader:
    tiles = [(tile.codec_name, tile.args) for tile in image.tile]  # Loading empties these.
    # The further frames of a camera's JPEG are previews.
    pages = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    size = _upright(image).size[::-1]
    deep = image.mode not in _DEEP_MODES and bool(_DEEP_TILE.search(str(tiles)))
    return _ImageHeader(size, image.mode, pages, image.has_transparency_data, deep)


def _announce(headers: dict[str, _ImageHeader], size: tuple[int, int]) -> None:
    """Refuse the images that have no one reading, and name those that reading changes."""

    def named(test: Callable[[_ImageHeader], bool]) -> str:
        return listing((name for name, header in headers.items() if test(header)), 3)

    if files := named(lambda h: h.pages > 1):
        raise InputError(f"There are several pages or frames in {files}. Save each as one image.")
    if (files := named(lambda h: h.mode == "F")) and named(lambda h: h.mode != "F"):
        raise InputError(
            f"The pixels of {files} are floats, whose scale is unknown, and those of other images "
            "are whole numbers. Save them all at one depth."
        )
    if (files := named(lambda h: h.mode[0] == "I")) and named(lambda h: h.mode[0] != "I"):
        notify(f"The images differ in depth. Scaled 16 bits to the range of 8 in {files}.")
    if files := named(lambda h: h.deep_colour):
        notify(f"Kept the upper 8 of 16 bits in {files}. Only plain grey is read at full depth.")
    if files := named(lambda h: h.mode == "CMYK"):
        notify(f"Converted CMYK without a colour profile in {files}.")
    if files := named(lambda h: h.transparent):
        notify(f"Read what is transparent as white, or as black behind white ink, in {files}.")
    if count := sum(header.size != size for header in headers.values()):
        notify(
            f"Resized {count:,} images to {size[0]} x {size[1]}: {named(lambda h: h.size != size)}."
        )


def _visible_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Walk a folder, through links too, unless they lead back to a folder ``above``."""
    for path in sorted(folder.glob("[!.]*")):
        if not path.exists():
            raise InputError(f"The link {path} leads nowhere. Mend or remove it.")
        if path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in (*above, folder.resolve()):
            yield from _visible_files(path, (*above, folder.resolve()))


def _image_paths(folder: Path) -> list[Path]:
    from PIL import Image

    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    visible = list(_visible_files(folder))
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
    from PIL import Image

    try:
        with Image.open(path) as image:
            return read(image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(
            f"The image {path} cannot be read ({error}). Replace or remove it."
        ) from None


def _upright(image: Any) -> Any:
    from PIL import ImageOps

    return image if image.getexif().get(_ORIENTATION, 1) == 1 else ImageOps.exif_transpose(image)


def _pixels(image: Any, size: tuple[int, int], colour: bool) -> NDArray[Any]:
    from PIL import Image

    image = _upright(image)
    if image.mode in _DEEP_MODES:
        # Pillow would clip 16-bit values at 255. Put them on the 8-bit scale, as floats.
        grey = np.asarray(image.convert("F").resize(size[::-1])) / (1 if image.mode == "F" else 257)
        return np.stack([grey] * 3, axis=-1) if colour else grey
    if image.has_transparency_data:
        ink = image.convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", ink.size, "white"), ink)
        if np.asarray(image).min() == 255 and ink.getchannel("A").getbbox():
            image = Image.alpha_composite(Image.new("RGBA", ink.size, "black"), ink)
    return np.asarray(image.convert("RGB" if colour else "L").resize(size[::-1]))


def _labels(files: list[str]) -> NDArray[np.str_] | None:
    loose = [name for name in files if "/" not in name]
    if len(loose) == len(files):
        return None
    if loose:
        raise InputError(f"{listing(loose, 3)} lies in no class's subfolder. Move or remove it.")
    return np.array([name.split("/")[0] for name in files])
