"""The manual must keep up with the code."""

import os
import re
import runpy
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_development_pages_array_needs_only_its_parts_file(tmp_path):
    """The kernel's line is left out, since it would take a compilation."""
    shutil.copytree(ROOT / "onlinew2v", tmp_path / "onlinew2v", ignore=lambda *_: ["__pycache__"])
    page, part = ROOT / "docs" / "development.md", tmp_path / "onlinew2v/core/parts/sampler.py"
    anchor, added = re.search(r"^ (    fed: .*\n)\+(.*\n)", page.read_text(), re.MULTILINE).groups()
    part.write_text(part.read_text().replace(anchor, anchor + added))
    code = """
import numpy as np
from onlinew2v.core.parts.sampler import new_sampler
from onlinew2v.engine.checkpoint import InMemory
first, second = (new_sampler(100, 0.75, 1e8) for _ in range(2))
first.grow(0, 2), second.grow(0, 8)
first.feeds[:] = 5, 7
first.grow(2, 8)
second.restore(2, InMemory(first.export(2, None)))
print(second.feeds[:3], second.memory_bytes(2))
"""
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ, capture_output=True, text=True
    )
    assert result.stdout == "[5 7 0] 24\n", result.stderr


def test_the_reference_is_that_of_the_docstrings():
    script = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))
    assert script["PAGE"].read_text() == script["page"](), "run scripts/write_reference.py"


def test_the_guides_python_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/guide.md").read_text(), re.DOTALL):
        exec(code, {})
    assert len(capsys.readouterr().out.splitlines()) == 3
