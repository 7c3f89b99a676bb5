import subprocess
import sys

SCRIPT = """
import threading, time
import polars as pl
import featsmith as fs
from featsmith.table import convert

began, usual = threading.Event(), convert._by_value

def slow_or_failing(series, field, invalid):
    if series[0] == "first":
        began.wait(5)
        raise fs.FeatsmithError("A bad value.")
    began.set()
    time.sleep(0.3)
    print("finished", flush=True)
    return usual(series.clear(len(series)), field, invalid)

fitted = fs.Scale().fit(pl.DataFrame({"x": [1.5, 2.5]}))
convert._by_value = slow_or_failing
parts = [pl.DataFrame({"x": [word] * 100_000}) for word in ("first", "second")]
try:
    fitted.transform(pl.concat(parts, rechunk=False).lazy()).collect(engine="streaming")
except fs.FeatsmithError:
    raise SystemExit(3 if began.is_set() else 4)
"""


def test_a_failed_stream_ends_the_process_with_its_own_code(monkeypatch):
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[:1], done.stderr) == (3, ["finished"], "")
