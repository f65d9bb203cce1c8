import os

import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

from suffice import ColumnSelector, InputError
from suffice.cli.app import run

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cluster")]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
        silence_logs=50,
    )
    with cluster, Client(cluster) as client:
        yield client


def test_an_array_gives_the_in_memory_panel(client, correlated):
    X = correlated(1000, 30)
    lazy = da.from_array(X, chunks=(90, 20))
    panel, expected = ColumnSelector(5).fit(lazy), ColumnSelector(5).fit(X)
    assert panel.order_.tolist() == expected.order_.tolist()
    np.testing.assert_array_equal(panel.transform(lazy).compute(), expected.transform(X))


@pytest.mark.filterwarnings("ignore:Set aside 'person_id'. an identifier")
def test_a_frame_may_have_empty_partitions_and_late_categories(client, survey):
    frame = survey.dropna(subset="city").sort_values("city", ignore_index=True)
    lazy = dd.from_pandas(frame, npartitions=8)
    lazy, frame = lazy[lazy.city != "Lima"], frame[frame.city != "Lima"]
    params = {"k": 2, "rebuild": "y", "ignore": "height"}
    panel = ColumnSelector(**params).fit(lazy, lazy.height)
    expected = ColumnSelector(**params).fit(frame, frame.height)
    assert panel.order_.tolist() == expected.order_.tolist()
    assert panel.training_score_ == pytest.approx(expected.training_score_)
    assert list(panel.transform(lazy).columns) == expected.get_feature_names_out().tolist()
    with pytest.raises(InputError, match="partitioned like it"):
        ColumnSelector(**params).fit(lazy, frame.height)


def test_the_command_joins_a_running_cluster(client, correlated, tmp_path, capsys):
    path = tmp_path / "rows.parquet"
    pl.DataFrame(correlated(3000, 12)).write_parquet(path)
    printed = []
    for extra in [], ["--scheduler", client.scheduler.address]:
        assert run(["select", str(path), "-k", "3", *extra]) == 0
        printed.append(capsys.readouterr().out.split("Next:")[0])
    assert printed[0] == printed[1]


def test_a_worker_that_dies_in_mid_fit_changes_nothing(client, correlated, tmp_path):
    X, marker = correlated(1200, 20), str(tmp_path / "died")

    def die_once(block, block_id=None):
        if block_id[0] == 9:
            try:
                os.close(os.open(marker, os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                return block
            os._exit(1)
        return block

    lazy = da.from_array(X, chunks=(100, 20))
    panel = ColumnSelector(4).fit(lazy.map_blocks(die_once, meta=X[:0]))
    expected = ColumnSelector(4).fit(lazy)
    assert (tmp_path / "died").exists()
    assert panel.order_.tolist() == expected.order_.tolist()
    np.testing.assert_allclose(panel.ridge_.weights, expected.ridge_.weights, rtol=0, atol=1e-12)
