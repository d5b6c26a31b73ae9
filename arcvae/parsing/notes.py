"""A parse's confidence, written into its CoNLL-U lines for whoever corrects it."""

from arcvae.data.sentence import Sentence, source_of
from arcvae.parsing.completion import with_comments, without_notes
from arcvae.parsing.parse import Parse

DOUBTFUL = 0.8  # words whose arc has less confidence are marked for ConlluEditor


def with_notes(parse: Parse) -> Sentence:
    """A copy with the parse's probabilities in comments and in MISC, in place of any earlier ones."""
    # Uncalibrated numbers still rank the arcs, but are no probabilities, so they go under other names.
    if parse.encoding.decoding.temperatures:
        arc_key = "Confidence"
        tree_key = "tree_probability"
    else:
        arc_key = "Uncalibrated"
        tree_key = "uncalibrated_tree_score"
    source = without_notes(source_of(parse))
    if "MISC" not in source.columns:
        raise parse.error(f"there is no MISC column for {arc_key}; add one to global.columns and to each line")

    chances = [f"{chance:.3f}" for chance in parse.confidence]
    words = zip(chances, source.column("MISC"), strict=True)
    cells = [f"{arc_key}={chance}|{others}" if others else f"{arc_key}={chance}" for chance, others in words]
    source = source.completed({"MISC": cells}, overwrite=True)

    doubtful = " ".join(str(word) for word, chance in enumerate(chances, 1) if float(chance) < DOUBTFUL)
    comments = {tree_key: f"{parse.probability:.3g}", "highlight tokens": doubtful, "highlight deprels": doubtful}
    source = with_comments(source, comments)
    return Sentence(parse.words, parse.tags, parse.heads, parse.labels, source=source)
