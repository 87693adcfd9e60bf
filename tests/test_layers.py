"""Imports run one way: between the layers of the core, and between any two files."""

import graphlib
import re

import pytest
from conftest import ROOT

CRATES = sorted((ROOT / "crates").iterdir())
CORE = ROOT / "crates" / "glie" / "src"


def code(file):
    """Without comments, and without the tests at its end."""
    return re.sub(r"//.*", "", re.split(r"#\[cfg\(test\)\]\nmod \w+ \{|#\[test\]", file.read_text())[0])


def paths(text):
    """Every path that begins within the crate. `a::{b, c}` makes two."""
    for stem, names in re.findall(r"\b((?:crate|super|self)(?=::)(?:::\w+)*)(?:::\{([^}]*)\})?", text):
        yield from ([*stem.split("::"), name] for name in re.findall(r"\w+", names) or ["self"])


def is_parent(file):
    return file.stem in ("mod", "lib")


def parent_of(file):
    folder = file.parent.parent if file.stem == "mod" else file.parent
    return folder / ("lib.rs" if folder.name == "src" else "mod.rs")


def defining_file(file, path):
    """The file that `path` leads to from `file`, through any re-export."""
    for name in path:
        children = [file.parent / f"{name}.rs", file.parent / name / "mod.rs"] if is_parent(file) else []
        if name == "crate":
            file = next(folder for folder in file.parents if folder.name == "src") / "lib.rs"
        elif name == "super":
            file = parent_of(file)
        elif child := next(filter(lambda child: child.exists(), children), None):
            file = child
        elif name != "self":
            exported = paths(" ".join(re.findall(r"^pub\S* use [^;]*", code(file), re.MULTILINE)))
            return next((defining_file(file, own) for own in exported if name in own[-2:]), file)
    return file


def imports(folder):
    files = (file for file in folder.rglob("*.rs") if file.stem not in ("tests", "main"))
    graph = {file: {defining_file(file, path) for path in paths(code(file))} - {file} for file in files}
    # A parent also names its children without any prefix.
    for file, used in graph.items():
        used.update(defining_file(file, [name]) for name in re.findall(r"^(?:pub\S* )?mod (\w+);", code(file), re.M))
    return graph


def circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return [str(file.relative_to(ROOT)) for file in error.args[1]]


def test_a_layer_imports_only_from_those_listed_before_it():
    layers = re.findall(r"^(?:pub )?mod (\w+);", code(CORE / "lib.rs"), re.MULTILINE)
    graph = imports(CORE)
    del graph[CORE / "lib.rs"]
    assert sorted(layers) == sorted(folder.name for folder in CORE.iterdir() if folder.is_dir())
    assert layers.index("model") < layers.index("policy") < layers.index("learn") < layers.index("problems")
    assert CORE / "model" / "mdp.rs" in graph[CORE / "solve" / "solution.rs"]

    def rank(file):
        return layers.index(file.relative_to(CORE).parts[0])

    assert [(file, other) for file, used in graph.items() for other in used if rank(other) > rank(file)] == []


@pytest.mark.parametrize("crate", CRATES, ids=lambda crate: crate.name)
def test_no_rust_files_import_each_other_in_a_circle(crate):
    assert circle(imports(crate / "src")) is None


def test_no_python_files_import_each_other_in_a_circle():
    def used(file):
        found = re.findall(r"^\s*from \.(\w*) import (.*)", file.read_text(), re.MULTILINE)
        return {file.with_stem(name) for module, names in found for name in re.findall(r"\w+", module or names)}

    assert circle({file: used(file) for file in (ROOT / "python" / "glie").rglob("*.py")}) is None


def test_the_methods_and_the_certificates_know_nothing_of_stored_rows():
    graph, solve = imports(CORE), CORE / "solve"
    for name in ("operator", "solver", "methods", "certificate"):
        used = graph[solve / f"{name}.rs"]
        assert used and {file.parent for file in used} <= {solve, CORE / "support"}
