import pytest

from tests.backends.doc_tables import DOCS, PAGES, current


@pytest.mark.parametrize("page", PAGES)
def test_the_table_is_current(page):
    assert (DOCS / page).read_text("utf-8") == current(page), "Run: python -m tests.backends.doc_tables"
