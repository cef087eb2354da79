"""Checks that the stable crates still offer all that each release offered.

It documents a release and the working tree with the same rustdoc, and compares the declarations on their
pages: items, signatures, fields, variants, and trait implementations, `Send` and `Sync` among them.
"""

import html
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Each release's commit, and the crates that it made stable.
RELEASES = {"0.1": ("39c3cdb", ["whorl"]), "0.2": ("6530cd4", ["whorl", "whorl-client"])}

ITEM_DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>', re.S)
MEMBER = re.compile(
    r'<(h[34]) class="code-header">(.*?)</\1>|<span id="structfield\.[^>]*>(.*?)</span>', re.S
)
# Such impls come from other crates, and change with their versions.
BLANKET_IMPLEMENTATIONS = '<h2 id="blanket-implementations"'
PARAMETER_NAME = re.compile(r"([(,] ?)\w+: ")


def plain(markup: str) -> str:
    """A declaration on one line, without what a caller cannot depend on."""
    text = html.unescape(re.sub(r"<[^>]*>", "", markup.replace("<div", " <div")))
    text = " ".join(text.replace("ⓘ", "").replace("#[non_exhaustive]", "#[non_exhaustive] ").split())
    text = text.replace("( ", "(").replace(", )", ")").replace("const fn ", "fn ")
    return PARAMETER_NAME.sub(r"\1", text) if "fn " in text else text


def declarations(page: str) -> set[str]:
    page = page.partition(BLANKET_IMPLEMENTATIONS)[0]
    found = {plain(member or field) for _, member, field in MEMBER.findall(page)}
    for markup in ITEM_DECLARATION.findall(page):
        declaration = plain(markup)
        # A type that users can build or match in full may not grow; any other is judged by its members.
        may_grow = "#[non_exhaustive]" in declaration or "private fields" in declaration
        found.add(re.split(r" ?[{(]", declaration)[0] if may_grow else declaration)
    return found


def interface(source: Path, crates: list[str]) -> set[str]:
    """One line for each declaration in these crates of the workspace at `source`."""
    target = source / "target"
    folders = [target / "doc" / crate.replace("-", "_") for crate in crates]
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    command = ["cargo", "doc", "--quiet", "--locked", "--no-deps", "--lib", "--target-dir", str(target)]
    subprocess.run(command + [f"--package={crate}" for crate in crates], cwd=source, check=True)
    lines = set()
    for page in (page for folder in folders for page in folder.rglob("*.*.html")):
        item = page.relative_to(target / "doc").with_suffix("")
        lines |= {f"{item}: {line}" for line in declarations(page.read_text(encoding="utf-8"))}
    return lines


def released_source(commit: str) -> Path:
    source = ROOT / "target" / "releases" / commit
    source.mkdir(parents=True, exist_ok=True)
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, stdout=subprocess.PIPE)
    subprocess.run(["tar", "-x"], cwd=source, check=True, input=archive.stdout)
    return source


def main() -> int:
    today = interface(ROOT, sorted({crate for _, crates in RELEASES.values() for crate in crates}))
    status = 0
    for release, (commit, crates) in RELEASES.items():
        released = interface(released_source(commit), crates)
        if not any("fn keygen" in line for line in released):
            sys.exit("rustdoc's pages have a layout that this script does not know")
        lost = sorted(released - today)
        for line in lost:
            print(f"gone or changed since {release}: {line}")
        print(f"{len(released) - len(lost)} of the {len(released)} declarations of release {release} stand")
        if lost:
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
