"""One result of each kind, fitted once, on data whose names try to be markup."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_digits
from websockets.sync.client import connect

import suffice
from suffice.auditing.assessment import assess
from suffice.labelled.rows import Examples
from suffice.reporting.explain.summary import of_assessment

SCRIPT, MATH, MARKUP = "<script>window.broken=1</script>", r"$\x$", "[red]計画 &amp;"
ROWS = 1200


@pytest.fixture(scope="session")
def hostile_names():
    return SCRIPT, MATH, MARKUP


@pytest.fixture(scope="session")
def table():
    """The plan says which of two numbers decides the outcome."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(ROWS, 3)).round(2), columns=[SCRIPT, MATH, "long" * 40])
    X[MARKUP] = rng.choice(["<b>basic</b>", "gold"], ROWS)
    X.insert(0, "id", [f"c{row:04}" for row in range(ROWS)])
    signal = np.where(X[MARKUP] == "gold", X[SCRIPT], X[MATH]) + 0.3 * rng.normal(size=ROWS)
    return X, pd.Series(np.where(signal > 0.3, "<i>yes", "no"), name="</title>left")


@pytest.fixture(scope="session")
def assessment(table):
    explainer = suffice.SequentialExplainer(budget=2.5, positive="<i>yes", effort=0.1)
    with pytest.warns(suffice.Notice, match="Set aside 'id'"):
        return assess(explainer, Examples(*table))


@pytest.fixture(scope="session")
def explained(assessment, table):
    return suffice.report(of_assessment(assessment, table[0]))


@pytest.fixture(scope="session")
def with_model(assessment):
    """The fitted explainer, beside a model that disagrees with it about some rows."""
    explainer = assessment.explainer.with_budget(2)
    explainer.model = lambda X: np.where(X[SCRIPT] > 1, "<i>yes", "no")
    return explainer


@pytest.fixture(scope="session")
def panel(table):
    X = table[0].assign(echo=table[0][SCRIPT] + table[0][MATH])
    with pytest.warns(suffice.Notice, match="Set aside 'id'"):
        return suffice.ColumnSelector(k=2).fit(X), X


@pytest.fixture(scope="session")
def subset(table):
    X, y = table
    selector = suffice.SupervisedSelector(3)
    with pytest.warns(suffice.Notice, match="Set aside 'id'"):
        return suffice.evaluate(selector, X[:90], y[:90], test=(X[90:200], y[90:200]))


@pytest.fixture(scope="session")
def stability(panel):
    return suffice.stability(*panel, n_resamples=6, n_left_out=2)


@pytest.fixture(scope="session")
def digits():
    data = load_digits()
    return data.images[:400], data.target[:400]


@pytest.fixture(scope="session")
def pixels(digits):
    images = digits[0]
    return suffice.report(
        suffice.ColumnSelector(k=6, scale=False).fit(images.reshape(-1, 64)), images
    )


@pytest.fixture(scope="session")
def patches(digits):
    """A regression on patches that do not divide the images evenly."""
    images = digits[0]
    explainer = suffice.SequentialExplainer(budget=3, patch_size=3, effort=0.02)
    return explainer.fit(images, images[:, :, 3:6].mean(axis=(1, 2))), images[:20]


@pytest.fixture(scope="session")
def sentences():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    fillers = rng.choice(["the", "a", "film", "<u>is", "plot"], (300, 4))
    X = [
        " ".join(rng.permutation([*words, ["dull", "superb"][k]]))
        for words, k in zip(fillers, y, strict=True)
    ]
    return suffice.RealX(budget=1, effort=0.2).fit(X, y), X[:30]


def written(report, path):
    """Save a report, or some HTML, and return its address."""
    path.unlink(missing_ok=True)
    if isinstance(report, str):
        path.write_text(f"<meta charset=utf-8>{report}", encoding="utf-8")
    else:
        report.save(path)
    assert path.stat().st_size < 2_000_000
    return path.as_uri()


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Open a page as a file, at a phone's width, and fail on any complaint or request from it."""
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    path = tmp_path_factory.mktemp("pages") / "page.html"
    with sync_playwright() as playwright:
        # With none on PATH, this is Playwright's own, and an error if that is absent too.
        browser = playwright.chromium.launch(executable_path=next(found, None))
        tab = browser.new_page(viewport={"width": 375, "height": 700})
        problems = []
        tab.on("console", lambda message: problems.append(message.text))
        tab.on("pageerror", lambda error: problems.append(str(error)))
        tab.on(
            "request", lambda r: r.url.startswith((path.as_uri(), "data:")) or problems.append(r)
        )

        @contextmanager
        def open_page(report):
            problems.clear()
            tab.goto(written(report, path))
            yield tab
            tab.emulate_media(media="null", color_scheme="light")
            tab.set_viewport_size({"width": 375, "height": 700})
            assert problems == []

        yield open_page
        browser.close()


class FirefoxTab:
    """Runs scripts by WebDriver BiDi. Playwright drives only its own build of Firefox."""

    def __init__(self, socket):
        self._socket, self.problems = socket, []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = {"context": self._send("browsingContext.create", type="tab")["context"]}
        size = {"width": 375, "height": 700}
        self._send("browsingContext.setViewport", **self._context, viewport=size)

    def goto(self, url):
        self._send("browsingContext.navigate", **self._context, url=url, wait="complete")

    def evaluate(self, script, argument=None):
        call = f"(f => f?.call ? f({json.dumps(argument)}) : f)({script})"
        how = {"target": self._context, "awaitPromise": False}
        answer = self._send("script.evaluate", expression=f"JSON.stringify({call} ?? null)", **how)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(60)))["type"] == "event":
            self.problems.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@pytest.fixture(scope="session")
def visit_in_firefox(tmp_path_factory):
    """Like ``visit``, with a tab that has only ``evaluate``."""
    if not (program := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("Firefox is not on PATH.")
    folder = tmp_path_factory.mktemp("firefox")
    command = [program, "--headless", "--profile", folder, "--remote-debugging-port", "0"]
    # With no names and no proxy, Firefox cannot call its maker's services.
    settings = 'user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);'
    (folder / "user.js").write_text(settings)
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as browser:
        try:
            address = next(line.split()[-1] for line in browser.stderr if "ws://" in line)
            with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                tab = FirefoxTab(socket)

                @contextmanager
                def open_page(report):
                    tab.problems.clear()
                    tab.goto(written(report, folder / "page.html"))
                    yield tab
                    assert tab.problems == []

                yield open_page
        finally:
            browser.terminate()


@pytest.fixture(params=["visit", "visit_in_firefox"], ids=["chromium", "firefox"])
def visit_in_each(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def barriers():
    """List what axe-core finds against accessibility in a tab of Chromium."""

    def check(tab):
        found = Axe().run(tab).response["violations"]
        return [(each["id"], each["nodes"][0]["html"][:120]) for each in found]

    return check
