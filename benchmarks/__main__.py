"""Run benchmark suites. A suite is a module in `suites/` whose `run()` yields results."""

import argparse
import pkgutil
import re
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Result

_PAGE = Path(__file__).parents[1] / "docs/performance.md"
_HEADER = "| case | Reducta | compared with | ratio | target |\n| --- | --- | --- | --- | --- |"


def _line(result: Result) -> str:
    verdict = {True: ", met", False: ", **missed**", None: ""}[None if result.met is None else bool(result.met)]
    return f"| {result.case} | {result.ours} | {result.other} | {result.ratio} | {result.target}{verdict} |"


def main() -> None:
    suites = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent / "suites")])]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(suites)}; by default all")
    parser.add_argument("--write", action="store_true", help="put the tables into docs/performance.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(suites):
        parser.error(f"no suite called {unknown.pop()}")
    for suite in arguments.suites or suites:
        print(f"\n{suite}\n\n{_HEADER}", flush=True)
        lines = [_HEADER]
        for result in import_module(f"benchmarks.suites.{suite}").run():
            lines.append(_line(result))
            print(lines[-1], flush=True)
        if arguments.write:
            _write(suite, "\n".join(lines))


def _write(suite: str, table: str) -> None:
    before, after = re.split(rf"(?s)(?<=<!-- {suite} -->).*?(?=<!-- end -->)", _PAGE.read_text("utf-8"))
    _PAGE.write_text(f"{before}\n{table}\n{after}", "utf-8")


if __name__ == "__main__":
    main()
