"""The code blocks of README.md and docs/*.md, and the programs that they make.

A page's blocks of one language run in order, after the page's file in preludes/ if it has one. A comment such
as `<!-- needs: gpu, cudf -->` on the line above a block names a GPU, zipflow-cc or Python modules that it
cannot run without. It is compiled regardless.
"""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PRELUDES = Path(__file__).resolve().with_name("preludes")

FENCED = re.compile(r"(?:^ *<!-- needs: (.*?) -->\n+)?^( *)```(\S*)\n((?:.*\n)*?) *```$", re.MULTILINE)
INCLUDE = re.compile(r"^#include.*", re.MULTILINE)
DEFINITION = re.compile(r"(//.*\n)*(static |struct \w+ \{|class |\w[\w:<>]*[*&]* \w+\(.*\) (noexcept )?\{)")
# Without a GPU, a prelude's function stands in for the kernel.
LAUNCH = re.compile(r"<<<.*?>>>")
HEADERS = {
    "c": ["inttypes.h", "stdio.h", "stdlib.h", "string.h", "zipflow/zipflow.h"],
    "cpp": ["fstream", "iostream", "zipflow/zipflow.hpp"],
}


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    code: str
    needs: frozenset[str]

    @property
    def is_program(self):
        return bool(re.search(r"\bmain\(", self.code))


def read_blocks(page):
    text = page.read_text()
    for match in FENCED.finditer(text):
        needs, indent, language, code = match.groups()
        code = re.sub(rf"(?m)^{indent}", "", code)
        line = text.count("\n", 0, match.start(4)) + 1
        yield Block(page, line, language, code, frozenset(needs.split(", ") if needs else []))


def prelude(page, suffix):
    path = PRELUDES / f"{page.stem}.{suffix}"
    return path.read_text() if path.exists() else ""


def shell_lines(block):
    return re.findall(
        r"^(?:zipflow|zipflow-cc|zfzip|tar -I zfzip) .*", block.code.replace("\\\n", ""), re.MULTILINE
    )


def python_script(blocks):
    """Each block is compiled under its page's name and line, so that a traceback points there."""
    lines = [prelude(blocks[0].page, "py"), 'if __name__ == "__main__":']
    for block in blocks:
        code = "\n" * (block.line - 1) + block.code
        lines.append(f"    exec(compile({code!r}, {str(block.page)!r}, 'exec'))")
    return "\n".join(lines)


def joined_program(blocks, can_run):
    """C or C++ with a `main` whose statements are the blocks. Each has a scope within the one before."""
    page, language = blocks[0].page, blocks[0].language
    top = [*(f"#include <{header}>" for header in HEADERS[language]), prelude(page, language)]
    body = []
    scopes = 1
    for block in blocks:
        top += INCLUDE.findall(block.code)
        code = LAUNCH.sub("", INCLUDE.sub("", block.code))
        located = f'#line {block.line} "{page}"\n{code}'
        if DEFINITION.match(code.lstrip()):
            top.append(located)
        elif can_run(block):
            body += ["{", located]
            scopes += 1
        else:
            body += ["if (0) {", located, "}"]
    return "\n".join([*top, "int main(void) {", *body, "}" * scopes, ""])
