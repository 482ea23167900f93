"""Run the examples of the manual, and follow its links.

A page's `python` blocks and the `reducta` lines of its `sh` blocks run in order, in a folder that holds a copy of
`examples/`. Other fences are left out, and so is a block under a comment such as `<!-- not run: needs a cluster -->`.
A command that names a URL is never run.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"(?P<left_out><!-- not run: .+ -->\s+)?^```(?P<language>\w*)\n(?P<code>(?s:.*?))^```$", re.M)
LINK = re.compile(r"\]\((?!\w+:)(?P<path>[^)#\s]*)(?:#(?P<anchor>[^)\s]+))?\)")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands_in(code):
    lines = code.replace("\\\n", " ").splitlines()
    local = (line for line in lines if line.startswith("reducta ") and "://" not in line)
    return [shlex.split(os.path.expandvars(line), comments=True) for line in local]


def prose_of(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@every_page
def test_examples_run(page, tmp_path, monkeypatch, command, request):
    text = page.read_text("utf-8")
    blocks = [block for block in FENCE.finditer(text) if not block["left_out"]]
    examples = [
        *(block["code"] for block in blocks if block["language"] == "python"),
        *(line for block in blocks for line in block["code"].splitlines() if line.startswith("reducta ")),
    ]
    if any("REDUCTA_SHARED" in example for example in examples):
        monkeypatch.setenv("REDUCTA_SHARED", str(request.getfixturevalue("shared").resolve()))
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks:
        if block["language"] == "python":
            padding = "\n" * text.count("\n", 0, block.start("code"))  # so that a traceback shows the page's line
            exec(compile(padding + block["code"], page, "exec"), names)
        elif block["language"] == "sh":
            for words in commands_in(block["code"]):
                outcome = command(*words[1:])
                assert outcome.status == 0, f"{shlex.join(words)}\n{outcome.err}"


@every_page
def test_links_resolve(page):
    broken = []
    for link in LINK.finditer(prose_of(page)):
        target = page.parent / link["path"] if link["path"] else page
        if not target.exists() or (link["anchor"] and link["anchor"] not in anchors_of(target)):
            broken.append(link[0])
    assert not broken
