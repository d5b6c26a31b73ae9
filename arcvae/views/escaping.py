"""Users' text stays text, whatever it is written into. A treebank's folder or a method may have any name."""

FIT_TO_LINE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"  # shrinks what follows, if need be
_LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's \\, a bracket would start a length
    "*": "{*}",
    "×": r"$\times$",
    "±": r"$\pm$",
    "✗": r"$\times$",
    "≠": r"$\neq$",
    "•": r"$\bullet$",
    "–": "--",
    "−": "$-$",
    "α": r"$\alpha$",
    "β": r"$\beta$",
    "\n": " ",
}


def in_markdown(text: str) -> str:
    return " ".join(text.split()).translate({ord(mark): f"\\{mark}" for mark in "\\`*[]<>|$&~"})


def in_latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def in_csv(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def in_plot(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")
