"""What a container means survives its conversion, and the rest is refused by name."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import suffice
from suffice import ColumnSelector, CoreRows, InputError, Notice, SequentialExplainer
from suffice.data.images import as_images
from suffice.data.matrices import Matrix
from suffice.data.row_keys import RowKeys
from suffice.data.schema import Schema
from suffice.data.splits import subject_codes
from suffice.labelled.target import Target
from suffice.selection.inputs.sample import Sample

pytestmark = pytest.mark.brief_fits

VALUES = np.random.default_rng(0).normal(size=(60, 3)) @ np.triu(np.ones((3, 3)))
FRAME = pd.DataFrame(VALUES, columns=list("abc"))
DAYS = pd.date_range("1970-01-02", periods=3)


def lazy(frame, folder):
    frame[:30].to_parquet(folder / "first.parquet")
    frame[30:].to_parquet(folder / "second.parquet")
    return pytest.importorskip("dask.dataframe").read_parquet(folder / "*.parquet")


@pytest.fixture(scope="module")
def explainer():
    return SequentialExplainer(1, effort=0.02).fit(FRAME, FRAME["a"] > 0)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.to_records(index=False),
        lambda X: X.astype(pd.SparseDtype(float, 0)),
        lambda X: X.astype(pd.ArrowDtype(pa.float64())),
        lambda X: pl.from_pandas(X).lazy(),
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        lambda X: pytest.importorskip("xarray").DataArray(X),
        lambda X: pytest.importorskip("dask.dataframe").from_pandas(X, 2),
    ],
)
def test_containers_with_labels_are_matched_by_them(convert, explainer):
    X, reordered = convert(FRAME), convert(FRAME[["c", "a", "b"]])
    panel, expected = ColumnSelector(2).fit(X), ColumnSelector(2).fit(FRAME)
    assert panel.get_feature_names_out().tolist() == expected.get_feature_names_out().tolist()
    assert panel.score(X) == pytest.approx(expected.score(FRAME))
    np.testing.assert_array_equal(np.array(panel.transform(X), float), expected.transform(FRAME))
    np.testing.assert_allclose(panel.reconstruct(reordered), expected.reconstruct(FRAME))
    np.testing.assert_allclose(np.array(suffice.apply(panel, X), float), expected.transform(FRAME))
    assert CoreRows(2).fit(X).score(X) == pytest.approx(CoreRows(2).fit(FRAME).score(FRAME))
    assert explainer.explain(reordered).values == explainer.explain(FRAME).values
    assert explainer.score(reordered, FRAME["a"] > 0) == explainer.score(FRAME, FRAME["a"] > 0)


def test_masked_values_are_gaps():
    hidden = VALUES > 1.5
    masked, gappy = np.ma.masked_array(np.where(hidden, 1e20, VALUES), hidden), VALUES.copy()
    gappy[hidden] = np.nan
    expected = ColumnSelector(2).fit(gappy).reconstruct(gappy)
    for X in (masked, list(masked)):
        np.testing.assert_array_equal(ColumnSelector(2).fit(X).reconstruct(X), expected)
    for labels in ([3, 9, 4], ["a", "z", "b"]):
        y = np.ma.masked_array(labels, [0, 1, 0])
        np.testing.assert_array_equal(Target.infer(y).encode(y), [0, np.nan, 1])
    with pytest.raises(InputError, match="Image 1 has a missing"):
        as_images(np.ma.masked_equal(np.arange(8).reshape(2, 2, 2), 5))


@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_a_numpy_matrix_is_an_array():
    found = ColumnSelector(2).fit(np.matrix(VALUES)).reconstruct(np.matrix(VALUES))
    np.testing.assert_array_equal(found, ColumnSelector(2).fit(VALUES).reconstruct(VALUES))


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        (DAYS.to_period("D"), [1, 2, 3]),
        (DAYS.tz_localize("Etc/GMT-12"), [0.5, 1.5, 2.5]),
        (DAYS.date, [1, 2, 3]),
        (pd.array(DAYS.date, pd.ArrowDtype(pa.date32())), [1, 2, 3]),
        (pd.array(DAYS, pd.ArrowDtype(pa.timestamp("s", "UTC"))), [1, 2, 3]),
        ([dt.time(0, 1), None, dt.time(1)], [60, np.nan, 3600]),
        (pd.array([60, None, 3600], pd.ArrowDtype(pa.time32("s"))), [60, np.nan, 3600]),
        (pd.to_timedelta([1, 2, None], "min"), [60, 120, np.nan]),
        ([Decimal("1.25"), None, Decimal(3)], [1.25, np.nan, 3]),
    ],
)
def test_times_and_decimals_are_one_numeric_feature(values, numbers, stored, tmp_path):
    X = pd.DataFrame({"t": values})
    if stored:
        X.to_parquet(tmp_path / "t.parquet")
        X = suffice.read_table(tmp_path / "t.parquet")
    schema = Schema.infer(X)
    assert schema.kinds() == {"t": "numeric"}
    np.testing.assert_allclose(schema.codes(X)[:, 0], numbers)


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        [bytes([255, i]) for i in range(60)],
        [uuid.UUID(int=7919**9 + i) for i in range(60)],
        [Decimal(10**20 + 2 * i) for i in range(60)],
        [10**17 + i % 7 * 60 + i for i in range(0, 420, 7)],
    ],
)
def test_binary_and_long_values_are_identifiers(values, stored, tmp_path):
    X = FRAME.assign(key=values)
    if stored:
        X.to_parquet(tmp_path / "t.parquet")
        X = suffice.read_table(tmp_path / "t.parquet")
    with pytest.warns(Notice, match="Set aside 'key': an identifier"):
        panel = ColumnSelector(2).fit(X)
    assert suffice.apply(panel, X)["key"].to_list() == X["key"].to_list()
    assert len(set(subject_codes(X["key"], 60))) == 60


@pytest.mark.parametrize(
    ("X", "said"),
    [
        ([], "list is empty"),
        ([[1, 2], [3]], "differ in length"),
        (pa.table({"z": pa.array([(1, 2, 3)], pa.month_day_nano_interval())}), "nano_interval"),
        ({"a": [1, 2]}, "X is a dict"),
        (FRAME.assign(z=1j), "'z' holds complex numbers"),
        (FRAME.assign(z=[[1]] * 60), "'z' holds lists"),
    ],
)
def test_what_is_no_table_is_refused_by_name(X, said):
    with pytest.raises(InputError, match=said):
        ColumnSelector(1).fit(X)


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, pl.from_pandas])
def test_rebuilt_times_keep_their_zone(convert):
    times = pd.date_range("2020-01-01", periods=60, tz="Asia/Tokyo")
    X = convert(FRAME.assign(t=times))
    rebuilt = ColumnSelector(1, include="t").fit(X).reconstruct(X)["t"].to_list()
    assert [time.isoformat() for time in rebuilt] == [time.isoformat() for time in times]


def test_sparse_input_is_refused_with_a_remedy_where_it_cannot_serve(explainer):
    X = sparse.csr_array(VALUES)
    for call in (explainer.predict, explainer.explain, lambda X: suffice.apply(explainer, X)):
        with pytest.raises(InputError, match=r"X\.toarray\(\)"):
            call(X)


def test_columns_of_a_dask_frame_on_disk(explainer, tmp_path):
    table = FRAME.assign(y=FRAME["a"] > 0, **{f"other{j}": 1.0 for j in range(20)})
    d, columns = lazy(table, tmp_path), list("abc")
    panel = ColumnSelector(1, rebuild="y").fit(d[columns], d["y"])
    assert (panel.n_samples_seen_, panel.selected_.tolist()) == (60, [0])
    expected = explainer.predict(table[columns])
    np.testing.assert_array_equal(explainer.predict(d[columns]).compute(), expected)
    fits = [SequentialExplainer(1, effort=0.02).fit(t[columns], t["y"]) for t in (d, table)]
    np.testing.assert_array_equal(*(fit.predict_proba(FRAME) for fit in fits))


def test_anndata_on_disk_or_in_dask(tmp_path):
    anndata, da = pytest.importorskip("anndata"), pytest.importorskip("dask.array")
    values = sparse.csr_matrix(np.maximum(VALUES, 0))
    anndata.AnnData(values).write_h5ad(tmp_path / "x.h5ad")
    chunked = anndata.AnnData(da.from_array(values.toarray(), 20).map_blocks(sparse.csr_matrix))
    expected = ColumnSelector(2, scale=False).fit(values).score(values)
    for adata in (anndata.read_h5ad(tmp_path / "x.h5ad", backed="r"), chunked):
        assert suffice.select_genes(adata, 2).score(adata) == pytest.approx(expected)


def test_detection_rates_follow_their_columns():
    fitted = Sample.read(Matrix(VALUES, list("abc")), RowKeys())
    reordered = Matrix(VALUES[:, [2, 0, 1]], list("cab"), np.array([0.3, 0.1, 0.2]))
    assert Sample.read_like(fitted.encodings, reordered).detection.tolist() == [0.1, 0.2, 0.3]
