"""Changes to a Python file that keep its encoding, line ends and layout."""

from __future__ import annotations

import ast
import bisect
import io
import itertools
import re
import tokenize
import warnings
from typing import Any, NamedTuple

LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT)


class Token(NamedTuple):
    """Its text, and its offsets in the file."""

    text: str
    start: int
    end: int


class Editor:
    """Collects replacements. Where a node ends comes from the tokens, as Python 3.7 knows only where it starts."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.encoding = tokenize.detect_encoding(io.BytesIO(data.replace(b"\r", b"\n")).readline)[0]
        self.text = data.decode(self.encoding)
        self.lines = io.StringIO(self.text, newline="").readlines()
        self.starts = [0, *itertools.accumulate(map(len, self.lines))]
        self.edits: list[tuple[int, int, str]] = []

    def offset(self, node: Any) -> int:
        """Return where a node starts. Its column counts bytes of UTF-8."""
        line: int = min(node.lineno, len(self.lines)) - 1
        return self.starts[line] + len(self.lines[line].encode()[: node.col_offset].decode(errors="ignore"))

    def tokens(self, node: Any) -> list[Token]:
        """Return the tokens from a node's start to the end of its statement, or of the brackets around it."""
        start = self.offset(node)
        first = bisect.bisect_right(self.starts, start) - 1
        starts = [start, *self.starts[first + 1 :]]
        lines = (self.text[a:b].rstrip("\r\n") + "\n" for a, b in zip(starts, starts[1:]))
        found, depth = [], 0
        for token in tokenize.generate_tokens(lambda: next(lines, "")):
            if token.type == tokenize.OP:
                depth += (token.string in "([{") - (token.string in ")]}")
            if token.exact_type in (tokenize.NEWLINE, tokenize.SEMI) or depth < 0:
                break
            if token.type not in LAYOUT:
                found.append(Token(token.string, *(starts[row - 1] + column for row, column in token[2:4])))
        return found

    def parentheses(self, node: Any) -> list[Token]:
        """Return the first pair of parentheses from a node's start on, with all that is between them."""
        tokens = list(itertools.dropwhile(lambda token: token.text != "(", self.tokens(node)))
        depths = itertools.accumulate((token.text == "(") - (token.text == ")") for token in tokens)
        return tokens[: next((index + 1 for index, depth in enumerate(depths) if depth == 0), 0)]

    def dotted(self, node: Any, parts: list[str]) -> tuple[int, int] | None:
        """Return the span of a dotted name at a node; nothing if the text there differs, as it may in an f-string."""
        found = re.compile(r"[\s\\]*\.[\s\\]*".join(parts) + r"\b").match(self.text, self.offset(node))
        return found.span() if found else None

    def indentation(self, statement: Any) -> str | None:
        """Return nothing for a statement that does not begin its line."""
        before = self.text[self.starts[statement.lineno - 1] : self.offset(statement)]
        return None if before.strip() or statement.col_offset < 0 else before

    def newline(self, statement: Any) -> str:
        """Return the line end that the file has at a statement, or else before it."""
        near = "".join(self.lines[max(statement.lineno - 2, 0) : statement.lineno])
        return str(["\n", *re.findall(r"\r\n?|\n", near)][-1])

    def separator(self, statement: Any) -> str:
        """Return what goes between this simple statement and a new one."""
        indentation = self.indentation(statement)
        return "; " if indentation is None else self.newline(statement) + indentation

    def replace(self, start: int, end: int, text: str) -> None:
        """Note a replacement, unless it is there already."""
        if (start, end, text) not in self.edits:
            self.edits.append((start, end, text))

    def insert_before(self, statement: Any, text: str) -> None:
        """Put a line before a statement."""
        self.replace(self.offset(statement), self.offset(statement), text + self.separator(statement))

    def append_item(self, tokens: list[Token], text: str) -> None:
        """Add an item to the list that ends with these tokens."""
        last = tokens[-1]
        self.replace(last.end, last.end, (" " if last.text == "," else ", ") + text)

    def result(self) -> bytes | None:
        """Return the changed file; nothing if the changes overlap, touch other bytes or do not parse."""
        pieces, done = [], 0
        for start, end, text in sorted(self.edits, key=lambda edit: edit[:2]):
            if start < done:
                return None
            pieces += [self.text[done:start], text]
            done = end
        try:
            data = "".join([*pieces, self.text[done:]]).encode(self.encoding)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                ast.parse(data)
        except (SyntaxError, ValueError):
            return None
        return data if self.text.encode(self.encoding) == self.data else None
