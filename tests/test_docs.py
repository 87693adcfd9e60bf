"""Every example in the docs runs, and prints what the docs say.

A `python` block is run, or checked as a doctest if it has prompts. In a `console` block, each `$` line is run and the
lines after it must appear in its output. A block of another language whose info names a file is saved as that file.
"""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, command
from stepping import defined

BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page):
    names = {}
    for language, name, code in BLOCK.findall(page.read_text()):
        if name:
            Path(name).write_text(code)
        elif language == "python" and code.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, clear_globs=False).failed == 0
            names = example.globs
        elif language == "python":
            names = defined(code, **names)
        elif language == "console":
            for example in ("\n" + code).split("\n$ glie ")[1:]:
                typed, *shown = example.splitlines()
                printed = command(*shlex.split(typed)).stdout
                assert [line for line in shown if line.strip() not in printed] == [], printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [
        link for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()) if not (page.parent / link).exists()
    ] == []


def test_the_course_study_runs():
    script = ROOT / "examples" / "course_study.py"
    subprocess.run([sys.executable, script], check=True)
    assert len(script.read_text().splitlines()) < 80 and len(list(Path("course-study").glob("*.html"))) == 6
