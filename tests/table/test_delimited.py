"""Whatever Python's csv module writes, the reader gives back."""

import csv

from hypothesis import given, settings
from hypothesis import strategies as st

from featsmith.table.read import read, scan

cells = st.text('ab ,;"\n|é\t', max_size=6).map(lambda text: f"x{text}x") | st.just("")


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.integers(2, 99), cells, cells), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_quoting(tmp_path_factory, rows, separator, quoting, line_end):
    path = tmp_path_factory.getbasetemp() / "quoting.csv"
    rows = [(1, "first", "row"), *rows]
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter=separator, quoting=quoting, lineterminator=line_end)
        writer.writerows([("n", "a", "b"), *rows])
    expected = [tuple(cell or None for cell in row) for row in rows]
    assert read(path).rows() == expected
    assert scan(path).collect().rows() == expected
