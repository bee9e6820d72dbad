"""One file a format, which both reads and writes it. A module here is found by itself.

It has three names:

    RANK                 formats are asked in this order, the lowest first
    recognises(raw)      whether the RawFile is in this format
    read(raw, reading)   a SourceFile, whose layout writes it back

One that holds records may offer them as `records(raw, reading)`. One that can be read in parts has
`groups(head, lines)`, which gives the lines of each item together.

Most formats hold records (see fasttext.py) or a token a line (see conllu.py). For those, the
packages `records` and `columns` find the task and build the layout.
"""

import importlib
import pkgutil
from functools import cache
from types import ModuleType

from noiseperf.formats.raw_file import RawFile


@cache
def known_formats() -> list[ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return sorted(modules, key=lambda module: module.RANK)


def format_of(raw: RawFile) -> ModuleType:
    return next(each for each in known_formats() if each.recognises(raw))
