"""Run commands in this process, from a scratch folder."""

import json
import re
import warnings
from dataclasses import dataclass

import pytest

from suffice import Notice
from suffice.cli.app import run


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """``cli("select", path, "-k", 3)`` runs a command and returns its ``Outcome``.

    Each notice that it printed is issued again as a warning, so an unexpected one fails the test.
    """
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        outcome = Outcome(status, *capsys.readouterr())
        for notice in re.findall(r"^Note: (.*)", outcome.err, re.MULTILINE):
            warnings.warn(notice, Notice, stacklevel=2)
        return outcome

    return call
