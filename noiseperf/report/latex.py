"""Users' text, made safe for LaTeX."""

import re

SIGNS = {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "†": r"\dag{}", "±": r"$\pm$"}
LATEX = (
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {each: f"{{{each}}}" for each in "[]*"}  # after a row's end, these would be read as options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | SIGNS
)


def escaped(text: str) -> str:
    """LaTeX that prints as this text."""
    on_one_line = re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)
    return re.sub("-(?=-)", "-{}", on_one_line.translate(str.maketrans(LATEX)))
