"""Users' text stays text, and JSON stays strict."""

import io
import json
import re
import sys
import time
from dataclasses import dataclass

import numpy as np

from suffice.reporting import console
from suffice.support.errors import notify
from suffice.support.progress import track

HOSTILE = "[red]:smile:\x1b[2J\n[/]"
SHOWN = "[red]:smile:\\x1b[2J\\n[/]"


def test_text_is_never_markup_or_a_control_code(capsys):
    console.say(HOSTILE, (HOSTILE, "bold"))
    console.table([HOSTILE, "n"], [[HOSTILE, 1]], align="lr")
    console.print_error(HOSTILE)
    out, err = capsys.readouterr()
    assert (out.count(SHOWN), err) == (4, f"Error: {SHOWN}\n")
    assert "\x1b" not in out


def test_json_has_no_nan_and_no_numpy(capsys):
    @dataclass
    class Result:
        scores: np.ndarray
        counts: dict

    console.print_json(
        Result(np.array([0.5, np.nan]), {np.int64(1): (np.float32("inf"), np.True_)})
    )
    assert json.loads(capsys.readouterr().out) == {
        "scores": [0.5, None],
        "counts": {"1": [None, True]},
    }


def test_each_notice_is_printed_once_to_standard_error(capsys):
    with console.narrating():
        for message in ("one", "two", "one"):
            notify(message)
        assert console.notices() == ["one", "two"]
    assert capsys.readouterr() == ("", "Note: one\nNote: two\n")


def test_progress_is_drawn_only_on_a_terminal(capsys, monkeypatch):
    def work():
        with console.narrating(), track("[red]Fitting", 2) as advance, track("Inner", None):
            advance(1)
            notify("meanwhile")

    work()
    assert capsys.readouterr() == ("", "Note: meanwhile\n")
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    work()
    assert "[red]Fitting" in terminal.getvalue()
    assert "meanwhile" in terminal.getvalue()


def test_a_log_gets_lines_about_the_open_tasks_even_if_they_do_not_advance(monkeypatch):
    monkeypatch.setattr(console, "SECONDS_APART", 0.01)
    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    with console.narrating():
        time.sleep(0.05)
        assert log.getvalue() == ""
        with track("Reading\x1b", None), track("Fitting", 4) as advance:
            advance(1)
            deadline = time.monotonic() + 30
            while log.getvalue().count("25%") < 2 and time.monotonic() < deadline:
                time.sleep(0.01)
    lines = re.findall(r"^\[0:00:\d\d\] Reading\\x1b > Fitting, 25%$", log.getvalue(), re.MULTILINE)
    assert len(lines) >= 2
