"""Checks that dependencies run one way in each crate: no folder uses a module that in turn needs it.

Tests may reach anywhere, and are left out.
"""

import re
import sys
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

CRATES = Path(__file__).resolve().parents[1] / "crates"

COMMENT = re.compile(r"//.*")
TEST_MODULE = re.compile(r"#\[cfg\(test\)\]\s*mod \w+ \{.*", re.S)
REEXPORT = re.compile(r"^(?:pub(?:\(crate\))? )?use (?:crate::|self::)?(\w+)::([^;]*);", re.M)
WORD = re.compile(r"\w+")


def code(file: Path) -> str:
    return TEST_MODULE.sub("", COMMENT.sub("", file.read_text(encoding="utf-8")))


def is_test(file: Path) -> bool:
    return any(part.removesuffix(".rs").endswith(("tests", "testing")) for part in file.parts)


def names_from_root(file: Path, source: Path) -> Iterator[str]:
    """The first segment of each path that starts at the crate's root, by `crate::` or by `super::`."""
    depth = len(file.relative_to(source).parts) - (file.name == "mod.rs")
    root = rf"(?<![\w:])(?:crate::|{'super::' * depth})"
    for group, name in re.findall(root + r"(?:\{([^;]*)\};|(\w+))", code(file)):
        while "{" in group:
            group = re.sub(r"\{[^{}]*\}", "", group)
        for path in (group or name).split(","):
            yield path.strip().partition("::")[0]


def dependencies(source: Path) -> dict[str, dict[str, Path]]:
    """For each top-level module, the others that it uses, each with a file that does so."""
    files = [file for file in sorted(source.rglob("*.rs")) if not is_test(file.relative_to(source))]
    module_of = {file: file.relative_to(source).parts[0].removesuffix(".rs") for file in files}
    uses: dict[str, dict[str, Path]] = {
        module: {} for module in module_of.values() if module not in ("lib", "main")
    }
    home = {module: module for module in uses}
    for module, items in REEXPORT.findall(code(source / "lib.rs")):
        if module in uses:
            home = dict.fromkeys(WORD.findall(items), module) | home
    for file, module in module_of.items():
        if module not in uses:
            continue
        for name in names_from_root(file, source):
            if home.get(name, module) != module:
                uses[module].setdefault(home[name], file)
    return uses


def cycle_through(start: str, uses: dict[str, dict[str, Path]]) -> list[str]:
    """The shortest chain of uses that leads from `start` back to it, or none."""
    chains = deque([[start]])
    seen = set()
    while chains:
        chain = chains.popleft()
        for used in uses[chain[-1]]:
            if used == start:
                return [*chain, start]
            if used not in seen:
                seen.add(used)
                chains.append([*chain, used])
    return []


def main() -> int:
    status = 0
    for source in sorted(CRATES.glob("*/src")):
        uses = dependencies(source)
        for folder in uses:
            cycle = cycle_through(folder, uses) if (source / folder).is_dir() else []
            if cycle:
                status = 1
                steps = [
                    f"{uses[user][used].relative_to(source)} uses {used}" for user, used in pairwise(cycle)
                ]
                print(f"{source.parent.name}: {folder} depends on itself: {'; '.join(steps)}")
    return status


if __name__ == "__main__":
    sys.exit(main())
