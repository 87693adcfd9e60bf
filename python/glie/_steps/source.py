"""The syntax tree of a function."""

from __future__ import annotations

import ast
import functools
import linecache
import sys
from types import CodeType, FunctionType

from .symbols import Unsupported

Definition = ast.FunctionDef | ast.Lambda


@functools.lru_cache(16)
def _definitions(source: str) -> dict[int, list[Definition]]:
    """The functions that begin on each line, counting their decorators."""
    found: dict[int, list[Definition]] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, Definition):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            found.setdefault(first, []).append(node)
    return found


def _outline(code: CodeType) -> set[object]:
    """The names and numbers that code uses, which are the same whether or not it is compiled within its file."""
    nested = (_outline(it) for it in code.co_consts if isinstance(it, CodeType))
    numbers = {repr(it) for it in code.co_consts if isinstance(it, int | float)}
    return {*code.co_names, *code.co_freevars, *code.co_varnames, *code.co_cellvars, *numbers}.union(*nested)


def _is_source_of(node: Definition, code: CodeType) -> bool:
    """A file may have been edited since it was imported, and one line may hold several lambdas."""
    alone = ast.Module([node if isinstance(node, ast.FunctionDef) else ast.Expr(node)], [])
    compiled = compile(ast.fix_missing_locations(alone), "", "exec")
    own = [it for it in compiled.co_consts if isinstance(it, CodeType) and it.co_name == code.co_name]
    # pytest rewrites the assertions of the functions in a test file.
    is_alike = bool(own) and (_outline(own[-1]) == _outline(code) or "@pytest_ar" in _outline(code))
    if isinstance(node, ast.FunctionDef) or not hasattr(code, "co_positions"):
        return is_alike
    places = {(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end}
    begins, ends = (node.body.lineno, node.body.col_offset), (node.body.end_lineno or 0, node.body.end_col_offset or 0)
    return is_alike and all(begins <= place <= ends for place in places)


def definition_of(function: FunctionType) -> Definition:
    """The function's own node in the tree of its file, its notebook cell or its command."""
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not source and code.co_filename == "<string>" and "-c" in sys.orig_argv[:-1]:
        source = sys.orig_argv[sys.orig_argv.index("-c") + 1]
    try:
        found = [node for node in _definitions(source).get(code.co_firstlineno, []) if _is_source_of(node, code)]
    except SyntaxError as cause:
        raise Unsupported(f"the source of {code.co_name} cannot be compiled alone ({cause.msg})") from None
    if len(found) != 1:
        raise Unsupported(f"the source of {code.co_name} cannot be found; define it in a file or a notebook")
    return found[0]
