import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import polars as pl
from sklearn.exceptions import ConvergenceWarning

import featsmith as fs
from featsmith.steps import time
from featsmith.table.process_wide import quietly, recording


def as_sklearn(message):
    warnings.warn_explicit(message, ConvergenceWarning, "solver.py", 1, "sklearn.solver")


def test_overlapping_quiet_blocks_leave_the_filters_as_they_were():
    before = list(warnings.filters)
    first, second = quietly(), quietly()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        other.submit(second.__exit__, None, None, None).result()
    assert warnings.filters == before


def test_a_quiet_thread_silences_only_its_own_libraries():
    block = quietly()
    with quietly(), recording() as caught, ThreadPoolExecutor(1) as quiet, ThreadPoolExecutor(1) as other:
        quiet.submit(block.__enter__).result()
        quiet.submit(as_sklearn, "ours").result()
        quiet.submit(warnings.warn, "a note", fs.FeatsmithWarning).result()
        other.submit(as_sklearn, "the user's").result()
        quiet.submit(block.__exit__, None, None, None).result()
    assert [message for _, message in caught] == ["a note", "the user's"]


def test_holidays_are_never_looked_up_beside_other_folds(monkeypatch):
    threads, look_up = set(), time._known_holidays
    monkeypatch.setattr(time, "_known_holidays", lambda *given: threads.add(threading.get_ident()) or look_up(*given))
    table = pl.DataFrame({"day": [f"2024-01-{n:02}" for n in range(1, 31)], "y": [n % 7 + 0.5 for n in range(30)]})
    fs.compare({"holidays": fs.Holidays(country="DE")}, table, "y", model="linear", cv=2, repeats=1)
    assert threads == {threading.get_ident()}
