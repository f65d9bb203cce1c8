import numpy as np
import pytest
from scipy import sparse

from suffice import ColumnSelector, Flowchart, Notice, evaluate
from suffice.data.copies import find_copies, find_near_copies
from suffice.data.splits import Dependence


def same_partition(first, second):
    return np.array_equal(first[:, None] == first, second[:, None] == second)


def correlated_answers(rng, rows, items, levels):
    latent = rng.normal(size=(rows, 1)) + 0.7 * rng.normal(size=(rows, items))
    return np.digitize(latent, np.linspace(-1.5, 1.5, levels + 1)[1:-1]).astype(float)


DISTINCT = {
    "measurements": lambda rng: rng.normal(size=(150, 3)),
    "with gaps": lambda rng: np.where(
        rng.random((150, 9)) < 0.3, np.nan, rng.normal(size=(150, 9))
    ),
    "ratings": lambda rng: np.unique(rng.integers(5, size=(150, 7)), axis=0).astype(np.float32),
    "ticks": lambda rng: np.unique(rng.integers(2, size=(150, 14)), axis=0),
    "sparse counts": lambda rng: rng.poisson(0.05, size=(150, 900)).astype(float),
}


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("times", [2, 5])
@pytest.mark.parametrize("kind", DISTINCT)
def test_repeated_rows_are_found_exactly(kind, times, container):
    rng = np.random.default_rng(0)
    rows = DISTINCT[kind](rng)
    source = rng.permutation(np.repeat(np.arange(len(rows)), times))
    assert same_partition(find_copies(container(rows[source])), source)
    assert find_copies(container(rows)) is None


def test_a_single_copy_is_found_whatever_the_sign_of_its_zeros():
    rows = np.random.default_rng(0).normal(size=(500, 6))
    rows[7, 0] = 0.0
    rows[400] = rows[7]
    rows[400, 0] = -0.0
    copies = find_copies(rows)
    assert (copies[400], copies.max()) == (copies[7], 498)


@pytest.mark.parametrize(
    ("items", "levels"), [(2, 2), (5, 2), (9, 2), (14, 2), (3, 5), (6, 5), (9, 5)]
)
@pytest.mark.parametrize("rows", [200, 3000])
def test_rows_that_agree_by_chance_are_no_copies(rows, items, levels):
    rng = np.random.default_rng(0)
    tables = [rng.integers(levels, size=(rows, items)) for _ in range(7)]
    tables += [rng.random((rows, items)) < 0.1 for _ in range(7)]
    tables += [correlated_answers(rng, rows, items, levels) for _ in range(6)]
    assert sum(find_copies(table) is not None for table in tables) <= 1  # The stated 5%.


def test_rows_of_one_place_with_their_own_outcomes_are_no_copies():
    rng = np.random.default_rng(0)
    places = rng.normal(size=(40, 4))
    visits = rng.integers(40, size=600)
    assert find_copies(places[visits], rng.normal(size=600)) is None
    assert same_partition(find_copies(places[visits], places[visits, 0]), visits)


def test_a_copy_joins_the_subjects_that_share_it():
    rows = np.random.default_rng(0).normal(size=(40, 4))
    subjects = np.arange(40) // 2
    rows[1] = rows[0]
    people = Dependence(40, subjects)
    assert same_partition(people.with_copies(find_copies(rows)).units, subjects)
    rows[39] = rows[2]
    with pytest.warns(Notice, match="Found 2 rows equal or nearly equal"):
        units = people.with_copies(find_copies(rows)).units
    assert same_partition(units, np.where(subjects == 19, 1, subjects))


def test_rows_at_the_floor_of_every_column_are_no_copies():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(300, 1)) + 0.2 * rng.normal(size=(300, 12))).clip(0)
    assert (values == 0).all(axis=1).sum() > 50
    assert find_copies(values) is None


def test_a_few_wide_rows_are_copies_and_a_truth_table_is_not():
    source = np.arange(200) % 8
    assert same_partition(
        find_copies(np.random.default_rng(0).normal(size=(8, 30))[source]), source
    )
    assert find_copies(source[:, None] >> np.arange(3) & 1) is None


@pytest.mark.parametrize("stamp", [0, 7])
def test_copies_that_differ_in_a_stamp_stay_together(stamp):
    rng = np.random.default_rng(0)
    source = rng.permutation(120) % 40
    X, y = rng.normal(size=(40, 8))[source], source % 2
    X[:, stamp] = rng.random(120)
    assert same_partition(find_near_copies(X, y), source)
    said = "Found 80 rows equal or nearly equal"
    with pytest.warns(Notice, match=said):
        Flowchart(effort=0.2).fit(X, y)
    with pytest.warns(Notice, match=said):
        evaluate(ColumnSelector(2), X)
    Flowchart(effort=0.2).fit(X, y, groups=source)


@pytest.mark.parametrize(("items", "levels"), [(6, 2), (9, 2), (6, 5), (12, 3)])
def test_a_measurement_beside_few_answers_hides_no_copies(items, levels):
    rng = np.random.default_rng(0)
    values = np.c_[rng.normal(size=2000), correlated_answers(rng, 2000, items, levels)]
    assert find_near_copies(values) is None


@pytest.mark.parametrize("seed", range(3))
def test_copies_that_differ_by_a_little_noise_stay_together(seed):
    rng = np.random.default_rng(seed)
    originals, source = rng.normal(size=(100, 6)), rng.permutation(300) % 100
    found = find_near_copies(originals[source] + 0.01 * rng.normal(size=(300, 6)))
    assert all(len(set(found[source == each])) == 1 for each in range(100))
    assert found.max() >= 90
    assert find_near_copies(rng.normal(size=(300, 6))) is None
