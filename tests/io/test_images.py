import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from suffice import InputError, Notice, read_images


@pytest.fixture
def folder(tmp_path):
    for label, level in [("cats", 10), ("dogs", 200)]:
        (tmp_path / label).mkdir()
        for number in range(2):
            Image.new("L", (6, 4), level + number).save(tmp_path / label / f"{number}.png")
    (tmp_path / ".DS_Store").write_text("")
    return tmp_path


def test_subfolders_are_classes(folder):
    images, labels, files = read_images(folder)
    assert images.shape == (4, 4, 6)
    assert images[:, 0, 0].tolist() == [10, 11, 200, 201]
    assert (labels.tolist(), files[2]) == (["cats", "cats", "dogs", "dogs"], "dogs/0.png")


def test_mixed_sizes_colours_and_depths_are_brought_together(folder):
    Image.new("RGB", (9, 9), (1, 2, 3)).save(folder / "dogs" / "big.png")
    Image.fromarray(np.full((4, 6), 257 * 50, np.uint16)).save(folder / "dogs" / "deep.png")
    resized = pytest.warns(Notice, match="Resized 1 images to 4 x 6: 'dogs/big.png'")
    with resized, pytest.warns(Notice, match="differ in depth.*'dogs/deep.png'"):
        images = read_images(folder).images
    assert images[[0, 4, 5], 0, 0].tolist() == [[10, 10, 10], [1, 2, 3], [50, 50, 50]]


@pytest.mark.parametrize("kept", [0, 45])
def test_an_unreadable_image_is_named(folder, kept):
    path = folder / "dogs" / "1.png"
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"1\.png cannot be read"):
        read_images(folder)


def test_an_image_outside_the_classes_is_named(folder):
    Image.new("L", (6, 4)).save(folder / "stray.png")
    with pytest.raises(InputError, match=r"'stray\.png' lies in no class"):
        read_images(folder)


def test_a_linked_class_is_read_and_a_circle_is_not_followed(folder, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("birds")
    Image.new("L", (6, 4), 90).save(elsewhere / "0.png")
    (folder / "birds").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(folder)
    assert read_images(folder).labels.tolist() == ["birds", "cats", "cats", "dogs", "dogs"]


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize("ink", [0, 255])
def test_ink_on_a_transparent_ground_stays_visible(tmp_path, mode, ink):
    image = Image.new("RGBA", (2, 1), (ink, ink, ink, 0))
    image.putpixel((0, 0), (ink, ink, ink, 255))
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / "a.png")
    with pytest.warns(Notice, match="transparent .*'a.png'"):
        assert read_images(tmp_path, colour=False).images.tolist() == [[[ink, 255 - ink]]]


def test_colour_of_16_bits_is_named(tmp_path):
    header, row = (
        struct.pack(">2I5B", 1, 1, 16, 2, 0, 0, 0),
        struct.pack(">B3H", 0, 256, 512, 65535),
    )
    content = b"\x89PNG\r\n\x1a\n"
    for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(row), b"IEND"):
        content += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.warns(Notice, match="8 of 16 bits in 'a.png'"):
        assert read_images(tmp_path).images.ravel().tolist() == [1, 2, 255]


def test_cmyk_becomes_rgb(tmp_path):
    Image.new("CMYK", (1, 1), (255, 0, 0, 0)).save(tmp_path / "a.tif")
    with pytest.warns(Notice, match="CMYK .*'a.tif'"):
        assert read_images(tmp_path).images.ravel().tolist() == [0, 255, 255]


@pytest.mark.parametrize("name", ["stack.tif", "stack.gif"])
def test_several_pages_are_refused(folder, name):
    first, second = (Image.new("L", (6, 4), level) for level in (0, 99))
    first.save(folder / "dogs" / name, save_all=True, append_images=[second])
    with pytest.raises(InputError, match=f"several pages or frames in 'dogs/{name}'"):
        read_images(folder)


def test_floats_among_whole_pixels_are_refused(folder):
    Image.new("F", (6, 4), 0.5).save(folder / "dogs" / "float.tif")
    with pytest.raises(InputError, match=r"'dogs/float\.tif' are floats"):
        read_images(folder)
