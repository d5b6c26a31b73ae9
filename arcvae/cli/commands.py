"""The command line. Results go to standard output, progress to standard error.

Each command imports what it needs, so that those without a model start without torch.
"""

import gc
import io
import json
import os
import signal
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from stat import S_ISREG
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

import arcvae
from arcvae.data import reading
from arcvae.data.checks import is_uncorrected, require_trees, without_broken_trees
from arcvae.data.paths import files_named
from arcvae.data.sentence import Sentence
from arcvae.data.splits import RAW_TAGS
from arcvae.data.splitter import Rules
from arcvae.data.tokens import Token
from arcvae.evaluation.score_lines import score_lines
from arcvae.runtime import VERSION
from arcvae.runtime.errors import ArcvaeError, ArcvaeWarning, error_at, is_out_of_memory, reporting, unknown, warn
from arcvae.runtime.files import PathLike, as_path, display_name, require_writable
from arcvae.runtime.progress import with_progress

INTERRUPTED = 130  # the shell's status after Ctrl-C
EXTRA_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}
LAB_FOLDER = "notebooks"
FILE_OPTIONS = ("--train", "--unlabelled", "--dev", "--related")
TAG_SOURCES = ("gold", "predicted", "unused")

app = typer.Typer(
    help=arcvae.__doc__,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Device = Annotated[str, Option(help="auto (a CUDA GPU if there is one), cpu, cuda, cuda:N or mps.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
SkipBad = Annotated[bool, Option("--skip-bad", help="Leave out bad sentences, and count them.")]
FORMAT_HELP = (
    "auto, conllu, text (a sentence a line), tokens (the same, tokenised), prose (a paragraph a line) "
    "or paragraphs (wrapped, with blank lines between them)."
)
Format = Annotated[str, Option(help=FORMAT_HELP)]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"arcvae {VERSION}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


class _TakesManyFiles(TyperCommand):
    """The shell turns `--train *.conllu` into `--train a b`, which is read as `--train a --train b`."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        repeated: list[str] = []
        option = ""
        for argument in arguments:
            if argument.startswith("--"):
                option = argument.partition("=")[0]
            elif option in FILE_OPTIONS and repeated[-1] != option:
                repeated.append(option)
            repeated.append(argument)
        return super().parse_args(context, repeated)


@app.command(cls=_TakesManyFiles)
def train(
    out: Annotated[Path, Option(help="A new folder for the checkpoints and the model.")],
    trees: Annotated[
        list[str] | None, Option("--train", metavar="FILES", help="Trees, in CoNLL-U. Tagged text can do without.")
    ] = None,
    unlabelled: Annotated[list[str] | None, Option(metavar="FILES", help="Raw sentences, as text or CoNLL-U.")] = None,
    dev: Annotated[
        list[str] | None, Option(metavar="FILES", help="Development trees. Default: score on --train.")
    ] = None,
    related: Annotated[
        list[str] | None, Option(metavar="FILES", help="Trees of a related language, to learn from first.")
    ] = None,
    treebank: Annotated[str | None, Option(help="A name from `arcvae data`, or a treebank's folder.")] = None,
    labelled: Annotated[float | None, Option(help="Share of --treebank that keeps its trees [0.1].")] = None,
    raw_tags: Annotated[str, Option(help="gold: raw sentences keep their tags; none: bare words.")] = "gold",
    method: Annotated[
        str | None,
        Option(
            help="teacher-vae (default with raw text), supervised, vae, self-training, crf-ae, perturb-parse, "
            "or your own as module:Class."
        ),
    ] = None,
    preset: Annotated[str | None, Option(help="tiny, fast, best, pretrained or paper [fast].")] = None,
    changes: Annotated[list[str] | None, Option("--set", help="A setting, as key=value. Repeatable.")] = None,
    vectors: Annotated[Path | None, Option(help="Word vectors: GloVe, word2vec or fastText text.")] = None,
    init: Annotated[
        str | None, Option(help="A model, or english, whose architecture and weights to start from.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the same command's run from its checkpoint.")] = False,
    log: Annotated[Path | None, Option(help="A folder for TensorBoard's events: each step's loss terms.")] = None,
    format: Format = "auto",
    skip_bad: SkipBad = False,
    seed: int = 1,
    device: Device = "auto",
) -> None:
    """Train a parser on your own files or on a treebank. FILES are one or more files, folders or patterns."""
    if (trees and treebank) or not (trees or treebank or unlabelled):
        raise ArcvaeError("give either --train FILE or --treebank NAME")
    if treebank and (unlabelled or dev):
        raise ArcvaeError("--unlabelled and --dev go with --train; a treebank brings its own")
    if treebank and skip_bad:
        raise ArcvaeError("--skip-bad goes with --train; a treebank's scores must cover all of it")
    if not treebank and labelled is not None:
        raise ArcvaeError("--labelled goes with --treebank; with --train, give raw text as --unlabelled")
    if raw_tags not in RAW_TAGS:
        raise unknown("--raw-tags", raw_tags, RAW_TAGS)
    options: dict[str, Any] = {
        "method": method,
        "preset": preset,
        "settings": _settings_from(changes or []),
        "vectors": vectors,
        "related": _read_trees(related, "train", skip_bad) if related else (),
        "init": init,
        "seed": seed,
        "device": device,
        "out": out,
        "resume": resume,
        "log": log,
    }
    try:
        with reporting(scores=False):  # they are the command's result, so they come last and on standard output
            if treebank:
                from arcvae.pipeline.on_treebank import train_and_test

                share = 0.1 if labelled is None else labelled
                parser = train_and_test(arcvae.treebank(treebank), share, raw_tags, **options)[0]
            else:
                given = _read_trees(trees, "train", skip_bad) if trees else []
                held_out = _read_trees(dev, "dev", skip_bad) if dev else None
                raw = arcvae.stream(unlabelled, format, skip_bad=skip_bad) if unlabelled else None
                if raw and raw_tags == "none":
                    raw = raw.without_tags()
                parser = arcvae.train(given, raw, dev=held_out, **options)
    except KeyboardInterrupt:
        print("\ninterrupted; the same command with --resume continues from the last epoch", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    print(f"saved the model in {out}", file=sys.stderr)
    _print_scores(parser.record)


def _settings_from(changes: list[str]) -> dict[str, str]:
    for change in changes:
        if "=" not in change:
            raise ArcvaeError(f"--set takes key=value, not {change!r}")
    return dict(change.split("=", 1) for change in changes)


def _read_trees(paths: list[str], part: str, skip_bad: bool) -> list[Sentence]:
    """Checked here too, so that a bad file is refused before torch loads."""
    sentences = arcvae.read(files_named(paths, "conllu", part), "conllu", skip_bad=skip_bad)
    if skip_bad:
        sentences = list(without_broken_trees(sentences))
    if not sentences:
        raise error_at(", ".join(paths), None, "every tree is broken, as `arcvae check` lists")
    require_trees(sentences, "training data" if part == "train" else "development data")
    return sentences


def _print_scores(record: dict[str, Any]) -> None:
    if note := record.get("treebank", {}).get("note"):
        print(f"{record['treebank']['name']}: {note}")
    for line in score_lines(record):
        print(line)


@app.command()
def parse(
    model: Annotated[
        str, Argument(help="A folder that `train` wrote, or one in the package: english, multilingual, universal.")
    ],
    file: Annotated[
        str, Argument(metavar="IN", help="CoNLL-U or text: a file, folder or pattern, or - for standard input.")
    ],
    output: Annotated[str, Option("-o", "--output", help="A CoNLL-U file; - is standard output.")] = "-",
    format: Format = "auto",
    retag: Annotated[bool, Option("--retag", help="Predict all tags, even those that are given.")] = False,
    keep_heads: Annotated[bool, Option("--keep-heads", help="Keep the given heads, and predict the rest.")] = False,
    confidence: Annotated[bool, Option("--confidence", help="Write each arc's and tree's probability.")] = False,
    least_confident: Annotated[
        int | None, Option(min=1, metavar="N", help="Write only the N sentences to annotate next, with --confidence.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Let the output replace a file that exists.")] = False,
    skip_bad: SkipBad = False,
    device: Device = "auto",
) -> None:
    """Parse a file. HEAD and DEPREL change, and a comment marks each tree as a draft. Empty cells are filled."""
    if output != "-":
        require_writable(output)
    if not force:
        _refuse_to_replace(file, output)
    files = _inputs(file, format, output)
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "32")  # torch keeps kernels for 1,024 shapes of batch, and memory creeps up

    opened = _Opened(model, device)
    sentences: Iterator[Sentence] = arcvae.stream(files, format, skip_bad=skip_bad, tokeniser=opened)
    if skip_bad and keep_heads:
        sentences = without_broken_trees(sentences)
    chunks = reading.in_chunks(sentences, reading.CHUNK_WORDS)
    first = list(islice(chunks, 1))  # so that a bad file is refused before torch loads
    parser = opened.parser
    sentences = with_progress(chain.from_iterable(chain(first, chunks)), "parsing")

    options = {"retag": retag, "keep_heads": keep_heads}
    parsed: Iterable[Any]
    if least_confident:
        parsed = [parser.least_confident(sentences, least_confident, **options)]
    else:
        parsed = (parser.parse(chunk, **options) for chunk in reading.in_chunks(sentences, reading.CHUNK_WORDS))
    if confidence or least_confident:
        parsed = map(parser.with_confidence, parsed)

    def then_looking_again() -> Iterator[Sentence]:
        yield from chain.from_iterable(parsed)
        if not force:  # someone may have saved a file there meanwhile
            _refuse_to_replace(file, output)

    arcvae.write(then_looking_again(), output)


def _inputs(pattern: str, format: str, output: str) -> list[PathLike]:
    """A folder or a pattern may take in the output of an earlier parse, which is no input."""
    files = files_named(pattern, format)
    others = [file for file in files if not _is_same_file(file, output)]
    if len(files) == 1 or others == files:
        return files
    if output != "-" and not all(map(is_uncorrected, arcvae.stream(output, "conllu"))):
        raise error_at(output, None, f"this is the output, and one of the files in {pattern}; choose another output")
    return others


def _refuse_to_replace(file: str, output: str) -> None:
    """An earlier output may have been corrected by hand since. Devices, pipes and empty files hold no work."""
    remedy = "choose another output, or add --force"
    if _is_same_file(file, output):
        raise error_at(display_name(file), None, f"this is the input file and the output too; {remedy}")
    if output != "-" and as_path(output).is_file() and as_path(output).stat().st_size:
        raise error_at(output, None, f"the file exists already, and would be replaced; {remedy}")


@dataclass
class _Opened:
    """A model that loads when it is first needed, which for a text is to split it."""

    model: str
    device: str

    @cached_property
    def parser(self) -> Any:
        parser = arcvae.load(self.model, self.device)
        gc.freeze()  # or each full collection walks through all of torch's objects
        return parser

    def split(self, text: str, one_sentence: bool) -> Iterator[list[Token]]:
        return (self.parser.tokeniser or Rules()).split(text, one_sentence)


def _is_same_file(file: PathLike, output: str) -> bool:
    """Whether by another name, or through the shell's < or >>."""
    with suppress(OSError):
        read = os.fstat(sys.stdin.fileno()) if file == "-" else as_path(file).stat()
        written = os.fstat(sys.stdout.fileno()) if output == "-" else as_path(output).stat()
        return S_ISREG(read.st_mode) and os.path.samestat(read, written)
    return False


@app.command()
def evaluate(
    gold: Annotated[str, Argument(help="Gold trees.")],
    predicted: Annotated[str, Argument(metavar="PRED", help="Parses of the same text, or -.")],
    punctuation: Annotated[bool, Option(help="Whether punctuation is scored.")] = True,
    tags: Annotated[
        str | None, Option(help="What the parser read: gold, predicted or unused. Default: judged by PRED's UPOS.")
    ] = None,
    full: Annotated[
        bool, Option("--full", help="Score tokens, tags, features and lemmas even on equal words.")
    ] = False,
    skip_bad: SkipBad = False,
    as_json: Json = False,
) -> None:
    """Score parses against gold trees: UAS and LAS, in percent."""
    trees, parses = (arcvae.read(file, "conllu", skip_bad=skip_bad) for file in (gold, predicted))
    if drafts := list(filter(is_uncorrected, trees)):
        warn(str(drafts[0].error(f"{len(drafts):,} gold trees are still a parser's own, so this measures agreement")))
    scores = arcvae.evaluate(trees, parses, punctuation=punctuation, skip_bad=skip_bad, full=full)
    if tags not in (None, *TAG_SOURCES):
        raise unknown("--tags", tags, TAG_SOURCES)
    scores = replace(scores, tags=tags or scores.tags)
    print(json.dumps(scores.summary()) if as_json else scores)


@app.command()
def check(file: str, format: Format = "auto", as_json: Json = False) -> None:
    """Say whether a file is fit to train on, what it holds, and all that is wrong with it."""
    summary = arcvae.check(file, format)
    if as_json:
        print(json.dumps(summary))
    else:
        for name, value in summary.items():
            if name not in ("warnings", "problems"):
                print(f"{name.replace('_', ' '):<22}{value}")
        for message in summary["warnings"]:
            print(f"warning: {message}", file=sys.stderr)
    if summary["problems"]:
        raise ArcvaeError("\n       ".join(summary["problems"]))


@app.command()
def doubts(
    file: Annotated[str, Argument(help="Your trees, in CoNLL-U: a file, folder or pattern.")],
    count: Annotated[int, Option(min=1, help="How many places to list.")] = 20,
    skip_bad: SkipBad = False,
    device: Device = "auto",
) -> None:
    """List the heads and relations in your trees that are likeliest to be errors."""
    trees = _read_trees([file], "train", skip_bad)
    for doubt in arcvae.doubts(trees, device=device)[:count]:
        print(doubt)


@app.command()
def data() -> None:
    """List the known treebanks, their sizes in sentences, and where they are."""
    from arcvae.data.treebanks import inventory

    rows = [("name", "train", "dev", "test", "licence", "where"), *inventory()]
    for row in rows:
        print("{:<17}{:>7}{:>7}{:>7}  {:<20}{}".format(*row))


@app.command(context_settings=EXTRA_ARGUMENTS)
def run(
    context: typer.Context,
    notebook: Annotated[
        str, Argument(help="A path, a shipped notebook such as main_results, all (the experiments), learn or explore.")
    ],
    profile: Annotated[str | None, Option(help="smoke, laptop, converged, large or paper.")] = None,
    out: Annotated[Path, Option(help="Where the executed notebook and its HTML go.")] = Path("out"),
) -> None:
    """Run a notebook. Set its parameters with -p NAME VALUE, repeatable."""
    from arcvae.cli.notebooks import run_notebooks

    extra = context.args
    if len(extra) % 3 or any(flag != "-p" for flag in extra[::3]):
        raise ArcvaeError(f"expected -p NAME VALUE, not {' '.join(extra)!r}")
    parameters = dict(zip(extra[1::3], extra[2::3], strict=True)) | ({"profile": profile} if profile else {})
    try:
        for report in run_notebooks(notebook, parameters, out):
            print(report)
    except KeyboardInterrupt:
        print("\ninterrupted; finished runs are kept, so the same command trains only the others", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None


@app.command(context_settings=EXTRA_ARGUMENTS)
def lab(context: typer.Context, folder: Annotated[str, Argument(metavar="[DIR]")] = LAB_FOLDER) -> None:
    """Copy the notebooks to DIR, unless they are there, and open JupyterLab. Options after DIR are JupyterLab's."""
    from arcvae.cli.notebooks import open_lab

    if folder.startswith("-"):
        folder, context.args = LAB_FOLDER, [folder, *context.args]
    open_lab(as_path(folder), context.args)


def main() -> None:
    show_other_warning = warnings.showwarning

    def show_warning(message: Any, category: Any, *rest: Any, **more: Any) -> None:
        if issubclass(category, ArcvaeWarning):
            print(f"warning: {message}", file=sys.stderr)
        else:
            show_other_warning(message, category, *rest, **more)

    warnings.showwarning = show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe is not UTF-8, and a path may not fit it
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-written files are removed
    for name, mode in (("stdin", "r"), ("stdout", "r"), ("stderr", "w")):  # results must not vanish, so "r" for them
        if getattr(sys, name) is None:  # closed by the shell
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115
    try:
        try:
            app(prog_name="arcvae")
        finally:
            sys.stdout.flush()
    except ArcvaeError as error:
        sys.exit(f"error: {error}")
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        sys.exit("error: out of memory")
    except io.UnsupportedOperation:
        sys.exit("error: standard output is closed, so the results have nowhere to go")
    except OSError as error:  # such as a full disk behind standard output
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try it again at exit
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"error: {error}")
