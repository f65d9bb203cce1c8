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
    with pytest.warns(Notice, match="Resized 1 images to 4 x 6: 'dogs/big.png'"):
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
