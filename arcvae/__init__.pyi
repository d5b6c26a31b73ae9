from . import examples as examples
from . import experiments as experiments
from . import methods as methods
from . import trees as trees
from . import views as views
from .core.method import Method as Method
from .data.reading import read as read
from .data.reading import stream as stream
from .data.reading import write as write
from .data.sentence import Sentence as Sentence
from .data.summary import check as check
from .data.treebanks import treebank as treebank
from .evaluation.attachment import evaluate as evaluate
from .evaluation.errors import error_analysis as error_analysis
from .evaluation.paired import gain as gain
from .evaluation.probes import probe as probe
from .parsing.frame import to_frame as to_frame
from .parsing.parser import load as load
from .pipeline.annotation.doubts import doubts as doubts
from .pipeline.annotation.learning_curve import learning_curve as learning_curve
from .pipeline.train import train as train
from .runtime.errors import ArcvaeError as ArcvaeError
from .runtime.errors import ArcvaeWarning as ArcvaeWarning

__version__: str
