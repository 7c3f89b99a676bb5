import featsmith as fs


def test_a_selector_prints_as_python_with_only_inner_parentheses():
    selector = fs.everything() - (fs.numeric() | "zip")
    assert repr(selector) == "fs.everything() - (fs.numeric() | ['zip'])"
