"""The blocks of code on a page of the manual."""

import re
from typing import NamedTuple


class Block(NamedTuple):
    marker: str
    language: str
    text: str


def blocks(page):
    found = re.findall(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M)
    return [Block(*parts) for parts in found]
