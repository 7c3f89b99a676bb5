"""Cutting a kernel's vector down to the entries that are picked, so that dropped features cost nothing."""

from collections.abc import Mapping

from featsmith.formula.nodes import Call, Column, Formula, walk

# For each operation that can be narrowed, the parameter that has an item for each entry of the vector.
_PER_ENTRY = {"word_counts": "wanted", "embed_text": "components", "fill_from_neighbours": "wanted"}


def narrowed(formulas: Mapping[str, Formula]) -> dict[str, Formula]:
    """Of a whole program's formulas, by id, those that change when vectors keep only their picked entries."""
    vectors = {id: node for id, node in formulas.items() if isinstance(node, Call) and node.op in _PER_ENTRY}
    if not vectors:
        return {}
    picked: dict[str, set[int]] = {}
    readers: dict[str, set[str]] = {}
    for id, formula in formulas.items():
        for node in walk(formula):
            if isinstance(node, Call) and (source := _picked_from(node)) in vectors:
                picked.setdefault(source, set()).add(node.params["index"])
                readers.setdefault(source, set()).add(id)
    changed: dict[str, Formula] = {}
    places: dict[str, dict[int, int]] = {}
    for id, indices in picked.items():
        vector, name = vectors[id], _PER_ENTRY[vectors[id].op]
        if len(indices) < len(vector.params[name]):
            places[id] = {index: place for place, index in enumerate(sorted(indices))}
            kept = [vector.params[name][index] for index in places[id]]
            changed[id] = Call(vector.op, vector.args, vector.params | {name: kept})
    for id in {reader for source in places for reader in readers[source]}:
        changed[id] = _renumbered(changed.get(id, formulas[id]), places)
    return changed


def _picked_from(node: Call) -> str:
    return node.args[0].id if node.op == "pick" and isinstance(node.args[0], Column) else ""


def _renumbered(node: Formula, places: Mapping[str, Mapping[int, int]]) -> Formula:
    if not isinstance(node, Call):
        return node
    if (source := _picked_from(node)) in places:
        return Call(node.op, node.args, {"index": places[source][node.params["index"]]})
    return Call(node.op, tuple(_renumbered(argument, places) for argument in node.args), node.params)
