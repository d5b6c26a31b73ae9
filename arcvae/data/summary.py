"""What `arcvae check` reports.

A problem would stop training, or teach the parser something wrong. A warning is worth a look, but training copes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from arcvae.data.checks import crossing_arcs, is_uncorrected, text_fault, tree_fault, tree_mark
from arcvae.data.reading import sentences_of
from arcvae.data.sentence import Sentence
from arcvae.data.source import BLANK_INSIDE
from arcvae.data.tags import RELATION_SCHEMES, TAG_SCHEMES, main_part, scheme_of
from arcvae.runtime.errors import AllMalformedError, ArcvaeError, SentenceError, warn
from arcvae.runtime.files import PathLike

MAX_SLIPS = 5  # a name that is used more often than that is meant
MAX_WARNINGS = 10  # of one kind; the rest are counted
_COMMENT = re.compile(r"^# *(sent_id|parser_tree|tree_probability) *=(.*)", re.MULTILINE)
_UNCORRECTED = (
    "this is still the parser's own tree; correct it or, if it is right as it stands, "
    "change its comment to `# parser_tree = checked`"
)
_UNMARKED = "a parser made this tree, and nothing shows whether it was corrected; if so, add `# parser_tree = checked`"


def check(path: PathLike, format: str = "auto") -> dict[str, Any]:
    """Counts of the well-formed sentences, every problem, and warnings, from one pass over a file of any size."""
    counts: Counter[str] = Counter()
    problems: list[str] = []
    review = _Review()
    longest = 0
    last_broken = ""

    def note(fault: ArcvaeError) -> None:
        counts["malformed"] += 1
        if BLANK_INSIDE in str(fault) and problems and problems[-1] is last_broken:  # that was its first half
            counts["broken"] -= 1
            problems.pop()
        problems.extend(map(str, fault.args if isinstance(fault, SentenceError) else [fault]))

    def doubt(concern: str) -> None:
        if format == "auto":
            counts["unreadable"] += 1
            problems.append(concern)
        else:  # whoever names the format has answered it
            warn(concern)

    try:
        for sentence in sentences_of(path, format, note, on_doubt=doubt):
            longest = max(longest, len(sentence))
            crossing, arcs = crossing_arcs(sentence)
            counts.update(sentences=1, words=len(sentence), crossing=crossing, arcs=arcs)
            counts["tagged"] += len(sentence) - sentence.tags.count(None)
            last_broken = str(tree_fault(sentence) or "")
            if last_broken:
                counts["broken"] += 1
                problems.append(last_broken)
            elif arcs:
                counts["trees" if arcs == len(sentence) else "partial"] += 1
                review.add(sentence)
    except ArcvaeError as fault:  # of the whole file
        counts["unreadable"] += 1
        if not isinstance(fault, AllMalformedError):  # which only repeats the problems
            problems.append(str(fault))

    review.finish()
    problems += review.problems
    if counts["unreadable"] or counts["malformed"]:
        fit_for = "nothing"
    elif problems or not counts["arcs"]:
        fit_for = "unlabelled text"
    else:
        fit_for = "training"
    return {
        "sentences": counts["sentences"],
        "words": counts["words"],
        "longest_sentence": longest,
        "trees": counts["trees"],
        "partial_trees": counts["partial"],
        "broken_trees": counts["broken"],
        "malformed_sentences": counts["malformed"],
        "tagged_words": counts["tagged"],
        "crossing_arcs_percent": round(100 * counts["crossing"] / max(counts["arcs"], 1), 2),
        "fit_for": fit_for,
        "warnings": review.warnings,
        "problems": problems,
    }


class _Review:
    """Slips in the annotation of well-formed trees. Some show only at the end, when the scheme is known."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.warnings: list[str] = []
        self._kinds = Counter[str]()  # of warnings
        self._tags = _Names("tag", TAG_SCHEMES)
        self._relations = _Names("relation", RELATION_SCHEMES)
        self._misnamed_roots: list[str] = []
        self._id_lines: dict[str, int] = {}
        self._wordings: dict[int, tuple[int, str]] = {}  # by the hash of the words: their first line and tree

    def add(self, tree: Sentence) -> None:
        assert tree.source
        self._tags.add(tree, tree.tags)
        self._relations.add(tree, tree.labels)
        self._check_roots(tree)
        if fault := text_fault(tree):
            self._warn("texts that the words do not spell", fault)

        comments = {name: value.strip() for name, value in _COMMENT.findall(tree.source.text)}
        mark = tree_mark(tree.heads, tree.labels)
        if is_uncorrected(tree):
            self.problems.append(str(tree.error(_UNCORRECTED)))
        elif "tree_probability" in comments and "parser_tree" not in comments:
            self._warn("trees from a parser", tree.error(_UNMARKED))

        line = tree.source.line
        if name := comments.get("sent_id"):
            first = self._id_lines.setdefault(name, line)
            if first != line:
                self._warn("repeated ids", tree.error(f"sent_id {name!r} repeats that of the sentence at line {first}"))
        first, first_mark = self._wordings.setdefault(hash(tuple(tree.words)), (line, mark))
        if first != line and first_mark == mark:
            self._warn("repeated sentences", tree.error(f"this sentence repeats the one at line {first}"))
        elif first != line:
            cause = f"this sentence repeats the one at line {first}, but with another tree"
            self._warn("repeated sentences with another tree", tree.error(cause))

    def _check_roots(self, tree: Sentence) -> None:
        for word, (head, label) in enumerate(zip(tree.heads, tree.labels, strict=True), 1):
            if head is None or label is None:
                continue
            is_root = main_part(label).lower() == "root"
            if is_root and head != 0:
                cause = f"the relation is {label!r}, but HEAD is {head}; only the word with HEAD 0 has that relation"
                self.problems.append(str(tree.error(cause, word)))
            elif head == 0 and not is_root:
                cause = f"HEAD is 0, but the relation is {label!r}; the word with HEAD 0 has the relation 'root'"
                self._misnamed_roots.append(str(tree.error(cause, word)))

    def _warn(self, kind: str, fault: ArcvaeError) -> None:
        self._kinds[kind] += 1
        if self._kinds[kind] <= MAX_WARNINGS:
            self.warnings.append(str(fault))

    def finish(self) -> None:
        if self._relations.scheme:  # other schemes have their own names for the root's relation
            self.problems += self._misnamed_roots
        for names in (self._tags, self._relations):
            for is_problem, message in names.findings():
                (self.problems if is_problem else self.warnings).append(message)
        for kind, count in self._kinds.items():
            if count > MAX_WARNINGS:
                self.warnings.append(f"{kind}: {count:,} in all, of which the first {MAX_WARNINGS} are listed")


class _Names:
    """A file's tags or relations."""

    def __init__(self, kind: str, schemes: Mapping[str, frozenset[str]]) -> None:
        self.kind = kind
        self.schemes = schemes
        self.counts = Counter[str]()
        self.places = defaultdict[str, list[ArcvaeError]](list)  # of each name's first uses, as errors with no cause

    @property
    def scheme(self) -> str | None:
        return scheme_of(self.counts, self.schemes)

    def add(self, tree: Sentence, names: Sequence[str | None]) -> None:
        for word, name in enumerate(names, 1):
            if name:
                self.counts[name] += 1
                if self.counts[name] <= MAX_SLIPS:
                    self.places[name].append(tree.error("", word))

    def findings(self) -> Iterator[tuple[bool, str]]:
        """Whether each is a problem, and its message. Only in a scheme that we know can we tell a slip."""
        scheme = self.scheme
        if not scheme:
            return
        known = self.schemes[scheme]
        for name, count in self.counts.items():
            places = self.places[name]
            if main_part(name) in known:
                if count <= MAX_SLIPS and (usual := self._usual_spelling(name)):
                    yield False, f"{places[0]}the {self.kind} {name!r} is rare here; did you mean {usual!r}?"
                continue
            nearest = _nearest(main_part(name), {other: other for other in known}, 0.6)
            cause = f"{scheme} has no {self.kind} {name!r}"
            hint = f"did you mean {nearest!r}?" if nearest else "choose one that it has"
            if count > MAX_SLIPS:
                yield False, f"{places[0]}{cause}, which {count:,} words have; {hint}"
            else:
                yield from ((True, f"{place}{cause}; {hint}") for place in places)

    def _usual_spelling(self, name: str) -> str | None:
        """A treebank chooses its own subtypes, so we look for a commoner one with nearly the same letters."""
        main = main_part(name)
        commoner = [other for other, count in self.counts.items() if count > 2 * self.counts[name]]
        subtypes = {other.removeprefix(main)[1:]: other for other in commoner if main_part(other) == main}
        return _nearest(name.removeprefix(main)[1:], subtypes, 0.85)


def _nearest(typed: str, names: Mapping[str, str], cutoff: float) -> str | None:
    """The name whose key is most like what was typed. Letters are sorted first, since many slips swap two."""
    by_letters = {"".join(sorted(key.lower())): name for key, name in names.items()}
    found = get_close_matches("".join(sorted(typed.lower())), by_letters, n=1, cutoff=cutoff)
    return by_letters[found[0]] if found else None
