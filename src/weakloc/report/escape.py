"""Keeps users' text from being read as a formula or as markup."""

import re

LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # or they would be arguments of a preceding \\
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def spreadsheet(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def markdown(text: str) -> str:
    # An underscore inside a word is plain already.
    return re.sub(r"([\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))


def latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(LATEX))
