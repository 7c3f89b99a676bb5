import featsmith as fs


def test_a_selector_prints_as_python_with_only_inner_parentheses():
    selector = fs.everything() - (fs.numeric() | "zip")
    assert repr(selector) == "fs.everything() - (fs.numeric() | ['zip'])"


def test_names_may_stand_on_the_left():
    fields = [fs.Field("a", "number"), fs.Field("b", "text"), fs.Field("c", "text")]
    assert [(["a", "b"] - fs.text()).chooses(field) for field in fields] == [True, False, False]
    assert [(["a", "b"] & fs.text()).chooses(field) for field in fields] == [False, True, False]
