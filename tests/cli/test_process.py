"""What only a real process shows: imports, pipes, signals and terminals."""

import os
import signal
import subprocess
import sys

import polars as pl
import pytest

import featsmith as fs

COMMAND = [sys.executable, "-m", "featsmith"]
HOSTILE = "[/bold]\x1b]0;title\x07"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


def imported_by(words):
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], *words.split()], capture_output=True)
    assert done.returncode == 0
    return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}


def on_a_terminal(*words, interrupt_at=None):
    """The exit code, and all that the terminal was sent."""
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([*COMMAND, *words], stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        screen = b""
        try:
            while chunk := os.read(ours, 65_536):
                screen += chunk
                if interrupt_at and interrupt_at in screen:
                    process.send_signal(signal.SIGINT)
                    interrupt_at = None
        except OSError:
            pass  # How Linux says that the other end is closed.
    os.close(ours)
    return process.returncode, screen.decode()


def test_help_imports_nothing_heavy():
    assert not imported_by("fit --help") & {"polars", "numpy", "sklearn", "lightgbm", "sqlglot"}


@pytest.mark.parametrize(
    "words", ["apply mine.json new.csv -o out.csv", "show mine.json", "sql mine.json --dialect duckdb --table t"]
)
def test_a_saved_recipe_runs_without_the_learning_libraries(words):
    assert not imported_by(words) & {"sklearn", "lightgbm"}


@posix
def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "show", "mine.json"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@posix
def test_a_terminal_gets_progress_and_ctrl_c_leaves_nothing(snapshot):
    before = snapshot()
    code, screen = on_a_terminal("demo", interrupt_at=b"Reading")
    # If Ctrl-C lands in code that an import runs through exec, Python ends by the signal. A shell shows that as 130.
    assert code in (130, -signal.SIGINT) and "Traceback" not in screen
    # The cursor is shown again.
    assert screen.rindex("\x1b[?25h") > screen.rindex("\x1b[?25l")
    assert snapshot() == before


@posix
def test_users_text_is_never_markup_or_an_escape():
    name = "[bold]\x1b]0;title\x07.csv"
    fs.Recipe([fs.Scale()]).fit(pl.DataFrame({HOSTILE: [1, 2, 3]})).save("hostile.json")
    sql = ("sql", "hostile.json", "--dialect", "duckdb", "--table", "t")
    for words in (("apply", "hostile.json", name, "-o", "f.csv"), ("show", "hostile.json"), sql):
        _, screen = on_a_terminal(*words)
        assert "bold]\\x1b]0;title\\x07" in screen and "\x1b]" not in screen


def test_a_narrow_locale_garbles_no_sql_and_stops_no_output():
    fs.Recipe([fs.Scale()]).fit(pl.DataFrame({"größe": [1, 2, 3]})).save("size.json")

    def output(*words):
        return subprocess.check_output([*COMMAND, *words], env=os.environ | {"PYTHONIOENCODING": "ascii"})

    assert rb"gr\xf6\xdfe" in output("show", "size.json")
    assert '"größe"'.encode() in output("sql", "size.json", "--dialect", "duckdb", "--table", "t")


@posix
@pytest.mark.parametrize("sigint", ["default_int_handler", "SIG_IGN"])
def test_sigterm_stops_a_running_query_and_leaves_nothing(snapshot, sigint):
    # The command is swapped for a write that would take hours.
    script = f"""
import signal
from featsmith import cli
signal.signal(signal.SIGINT, signal.{sigint})

def endless(*_, **__):
    import polars as pl
    import featsmith as fs

    def begun(batch):
        print(flush=True)
        return batch.clear()

    side = pl.LazyFrame({{"n": range(1_000_000)}})
    fs.write(side.join(side, how="cross").map_batches(begun, streamable=True), "out.csv")

cli.app = endless
cli.main([])
"""
    before = snapshot()
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            assert snapshot() != before
            process.terminate()
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, errors, snapshot()) == (143, b"", before)
