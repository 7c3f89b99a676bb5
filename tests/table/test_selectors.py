import featsmith as fs


def test_a_selector_prints_as_python_with_only_inner_parentheses():
    selector = fs.everything() - (fs.numeric() | "zip")
    assert repr(selector) == "fs.everything() - (fs.numeric() | ['zip'])"


def test_names_may_stand_on_the_left():
    fields = [fs.Field("a", "number"), fs.Field("b", "text"), fs.Field("c", "text")]
    assert [(["a", "b"] - fs.text()).chooses(field) for field in fields] == [True, False, False]
    assert [(["a", "b"] & fs.text()).chooses(field) for field in fields] == [False, True, False]


def test_a_selector_can_be_negated_and_follow_names():
    fields = [fs.Field("a", "number"), fs.Field("b", "category"), fs.Field("c", "category")]
    selectors = ~fs.numeric(), ["a", "b"] - fs.numeric(), ["a", "b"] & fs.numeric()
    assert [[f.name for f in fields if s.chooses(f)] for s in selectors] == [["b", "c"], ["b"], ["a"]]
