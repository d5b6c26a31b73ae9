"""About how long runs take."""

from arcvae.experiments.runs import Run
from arcvae.methods import family, method_class

# From the laptop profile's records: one AVX2 core, a 2×128 BiLSTM, and padding included.
SECONDS_PER_LABELLED_WORD = 1.65e-4
UNLABELLED_COST = {"vae": 1.0, "self-training": 1.2, "crf-ae": 1.3, "perturb-parse": 1.6, "teacher-vae": 1.7}
TAGGER_COST = 0.3


def core_seconds(run: Run) -> float:
    """Within a factor of about two on a recent CPU, if the run does not stop early."""
    settings, cost = run.settings, UNLABELLED_COST.get(family(method_class(run.method)), 0)
    joint_epochs = max(settings.epochs - settings.warmup_epochs, 0) if cost else 0
    if settings.schedule == "mixed":
        labelled = settings.epochs * settings.epoch_steps * settings.batch_size * 1.0
        unlabelled = joint_epochs * settings.epoch_steps * settings.unlabelled_batch_size * 1.0
    else:
        labelled = (settings.epochs + joint_epochs) * run.labelled * run.data.training_words
        unlabelled = joint_epochs * (1 - run.labelled) * run.data.training_words
    size = 0.3 + 0.7 * settings.layers * settings.lstm_size**2 / (2 * 128**2)
    return SECONDS_PER_LABELLED_WORD * size * (labelled * (1 + TAGGER_COST * settings.tagger) + unlabelled * cost)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"
