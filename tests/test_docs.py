"""Run the examples of the manual, and follow its links.

A page's `python` blocks and the `reducta` lines of its `sh` blocks run in order, in a folder that holds a copy of
`examples/`. Other fences are left out, and so is a block under a comment such as `<!-- not run: needs a cluster -->`.
A command that names a URL is never run. A `text` block is what the example before it prints; "..." stands for any
lines.
"""

import doctest
import os
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"(?P<left_out><!-- not run: .+ -->\s+)?^```(?P<language>\w*)\n(?P<code>(?s:.*?))^```$", re.M)
LINK = re.compile(r"\]\((?!\w+:)(?P<path>[^)#\s]*)(?:#(?P<anchor>[^)\s]+))?\)")

LOOSE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands_in(code):
    lines = (line.removeprefix("uv run ") for line in code.replace("\\\n", " ").splitlines())
    local = (line for line in lines if line.startswith("reducta ") and "://" not in line)
    return [shlex.split(os.path.expandvars(line), comments=True) for line in local]


def prose_of(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@every_page
def test_examples_run(page, beside_examples, monkeypatch, command, capsys, request):
    text = page.read_text("utf-8")
    blocks = [block for block in FENCE.finditer(text) if not block["left_out"]]
    examples = [
        *(block["code"] for block in blocks if block["language"] == "python"),
        *(line for block in blocks for line in block["code"].splitlines() if line.startswith("reducta ")),
    ]
    if any("REDUCTA_SHARED" in example for example in examples):
        monkeypatch.setenv("REDUCTA_SHARED", str(request.getfixturevalue("shared").resolve()))
    names, printed = {"__name__": "__main__"}, None
    for block in blocks:
        if block["language"] == "python":
            padding = "\n" * text.count("\n", 0, block.start("code"))  # so that a traceback shows the page's line
            exec(compile(padding + block["code"], page, "exec"), names)
            printed = capsys.readouterr().out
        elif block["language"] == "sh":
            outcomes = {shlex.join(words): command(*words[1:]) for words in commands_in(block["code"])}
            assert not {line: outcome.err for line, outcome in outcomes.items() if outcome.status}
            printed = "".join(outcome.out for outcome in outcomes.values())
        elif block["language"] == "text" and printed:
            assert doctest.OutputChecker().check_output(block["code"].strip(), printed.strip(), LOOSE), printed


@every_page
def test_links_resolve(page):
    broken = []
    for link in LINK.finditer(prose_of(page)):
        target = page.parent / link["path"] if link["path"] else page
        if not target.exists() or (link["anchor"] and link["anchor"] not in anchors_of(target)):
            broken.append(link[0])
    assert not broken
