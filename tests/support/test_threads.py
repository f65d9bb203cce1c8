import threading

import pytest

from suffice.support.errors import collect_notices, notify, silenced
from suffice.support.threads import allowing_threads, side_by_side


def test_jobs_stay_in_the_calling_thread_unless_threads_are_allowed():
    assert set(side_by_side(lambda _: threading.get_ident(), range(3))) == {threading.get_ident()}


def test_jobs_run_at_once_in_the_callers_context_and_keep_their_order():
    meeting = threading.Barrier(3, timeout=30)

    def job(item):
        meeting.wait()
        notify("dropped")
        return item**2

    with allowing_threads(), collect_notices() as notices, silenced():
        assert side_by_side(job, [3, 1, 2]) == [9, 1, 4]
    assert notices == []


def test_the_first_items_error_is_raised():
    with allowing_threads(), pytest.raises(KeyError, match="b"):
        side_by_side({"a": 1}.__getitem__, "abc")
