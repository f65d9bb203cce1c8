"""One loaded model serves many threads, forked workers, and the example's web service."""

import json
import os
import runpy
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest

import suffice

ROOT = Path(__file__).parents[3]
SEQUENTIAL = ROOT / "tests" / "storage" / "version_1" / "sequential.suffice"

FORKS = """
import json, multiprocessing, sys, suffice
model, rows = suffice.load(sys.argv[1]), json.loads(sys.argv[2])

def answer(row):
    with suffice.collect_notices() as notices:
        return str(model.explain(row)[0]), model.next_feature(row).prediction, notices

answer(rows[0])
print("polars" in sys.modules, "jax" in sys.modules)
expected = [answer(rows[0]), answer(rows[1])]
print("polars" in sys.modules)
import polars
polars.Series(range(10**5)).sort().sum()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(answer, rows).get(60) == expected)
"""


@pytest.fixture(scope="module")
def saved(chart, tmp_path_factory):
    suffice.save(chart, path := tmp_path_factory.mktemp("models") / "chart.suffice")
    return path


def test_threads_get_their_own_answers_and_notices():
    columns = [c for c in suffice.load(SEQUENTIAL).schema_.columns if c.kind != "ignored"]
    rng = np.random.default_rng(0)
    rows = [
        {
            c.name: [*c.categories, f"new {i}"][i % (len(c.categories) + 1)]
            if c.categories
            else c.decode(rng.uniform(c.low, 2 * c.high - c.low, 1))[0]
            for c in columns
        }
        for i in range(60)
    ]

    def answers(threads):
        model = suffice.load(SEQUENTIAL)  # Anew, so that the threads race to fill its caches.

        def answer(row):
            with suffice.collect_notices() as notices:
                return model.explain(row)[0], model.next_feature(row), notices

        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(answer, rows))

    filters, interval = list(warnings.filters), sys.getswitchinterval()
    expected = answers(1)
    sys.setswitchinterval(1e-5)
    try:
        assert answers(8) == expected
    finally:
        sys.setswitchinterval(interval)
    assert len({tuple(notices) for _, _, notices in expected}) > 20
    assert warnings.filters == filters


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_forked_workers_answer_though_their_parent_used_polars(saved, row):
    plain = row | {"age": "670", "income": "none", "opened": "2021-06-01T10:00:00Z"}
    rows = json.dumps([plain, row | {"opened": "3 May 2021"}])
    done = subprocess.run(
        [sys.executable, "-c", FORKS, saved, rows], capture_output=True, text=True
    )
    assert done.stdout.splitlines() == ["False False", "False", "True"], done.stderr


@pytest.fixture(scope="module")
def post(saved):
    """``post(path, body)`` gives the status and the answer of the example's service."""
    server = runpy.run_path(str(ROOT / "examples" / "serve.py"))["make_server"](saved, 0)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def send(path, body):
        connection = HTTPConnection("127.0.0.1", server.server_port, timeout=30)
        connection.request("POST", path, body if isinstance(body, bytes) else json.dumps(body))
        with connection.getresponse() as response:
            return response.status, json.load(response)

    with server:
        yield send
        server.shutdown()


def test_the_service_predicts_and_explains(post, chart, row):
    expected = {"predictions": chart.predict([row, row]).tolist(), "notices": []}
    assert post("/predict", [row, row]) == (200, expected)
    assert post("/explain", row)[1]["explanations"][0]["text"] == str(chart.explain(row)[0])
    for _ in range(2):  # A warning would be shown only the first time.
        (notice,) = post("/explain", row | {"age": "670"})[1]["notices"]
        assert "'age' has 1 implausible value" in notice


def test_the_service_asks_until_it_has_enough(post, chart, row):
    known = {}
    while question := (answer := post("/next-question", {"known": known})[1])["question"]:
        known[question] = row[question]
    assert list(known) == chart.explain(row).features[0]
    assert (answer["stop"], answer["prediction"]) == ("enough", chart.predict(row)[0])


@pytest.mark.parametrize(
    ("path", "body", "status", "said"),
    [
        ("/predict", {"age": 41}, 400, "lacks 6 columns that the model needs: 'income'"),
        ("/explain", b"{age: 41}", 400, "cannot be read as JSON"),
        ("/explain", b"", 400, "cannot be read as JSON"),
        ("/explain", [[41, "Leeds"]], 400, "Send a JSON object"),
        ("/next-question", {"age": 41}, 400, 'Send an object with "known"'),
        ("/next-question", {"known": {"agee": 41}}, 400, "Did you mean 'age'"),
        ("/next-question", {"known": {"age": "old"}}, 400, "'age' holds numbers"),
        ("/next-question", {"known": [41]}, 400, "Give one row"),
        ("/next-question", {"unobtainable": [{}]}, 400, "no column named"),
        ("/ask", {}, 404, "The endpoints are"),
    ],
)
def test_the_service_refuses_bad_input(post, path, body, status, said):
    found, answer = post(path, body)
    assert found == status
    assert said in answer["error"]
