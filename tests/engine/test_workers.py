import threading
import time

import pytest

from agents.engine.workers import attempt, in_parallel, settled


def test_an_error_that_only_a_worker_meets_is_not_hidden():
    with pytest.raises(RuntimeError, match=r"(?s)on a worker, but not here.*ZeroDivisionError"):
        settled(attempt(divmod, 1, 0), divmod, 1, 1)


@pytest.mark.slow
def test_workers_stop_quietly_while_calls_wait(monkeypatch):
    """An error or Ctrl-C can leave a call waiting by chance. Here a thousand surely do."""
    errors = []
    monkeypatch.setattr(threading, "excepthook", lambda failure: errors.append(failure.exc_value))
    calls = [(0,)] + [(60,)] * 1000
    outcomes = in_parallel(time.sleep, calls, 2, pre_dispatch="all", batch_size=1)
    next(outcomes)
    outcomes.close()
    assert errors == []
    assert list(in_parallel(divmod, [(7, 2), (9, 4)], 2)) == [(3, 1), (2, 1)]
