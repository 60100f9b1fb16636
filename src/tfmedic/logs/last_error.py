"""The last error of a log, whether or not the catalogue knows it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from tfmedic.logs.asides import ASIDE
from tfmedic.logs.cleaning import EXCEPTION, WRAP, clean, is_source_code, quote, record_at
from tfmedic.logs.model import Impact, Values
from tfmedic.logs.tracebacks import describe_error

_MENTION = re.compile(rb"E(?:rror|xception)[:\x1b](?! +\d+[.%])")
_NEAR = 1 << 15
_MOST_TRIED = 50
# absl's and TensorFlow's own headers, after the letter for the severity.
_HEADER = r"(?:\d{4}[ ][\d:. ]{8,50}|[ ])[\w./\\:-]{1,200}:\d+\][ ]"
_STOPPING = re.compile(
    rf"""(?<![\w.])(?:
        {EXCEPTION}(?![ ]+\d+(?:\.\d|%))              # But no metric, as in "MeanError: 0.4"
        (?:                                           # A heading leads to its first line
          (?:.{{0,200}}(?:s\)[ ]found\.|(?<![ ]name):)|[ ]Exception[ ]encountered[ ].{{0,300}}\.)
          \n\s{{0,20}}(?!File[ ]")(?:Exception[ ]encountered[ ].{{0,300}}\.\n\s{{0,20}})?\S
        )?
      | [\w.]{{1,100}}Error$ | KeyboardInterrupt:?$ | StopIteration:?$ | SystemExit:[ ][^0\n]
      | F{_HEADER} | LLVM[ ]ERROR:[ ]\S | what\(\):[ ]+\S | Assertion[ ].{{1,300}}[ ]failed
    ) | ^(?=.{{1,2000}}\n\s{{0,20}}\[\[\{{\{{node[ ])\s{{0,20}}[^\s\[]  # An op's own message
      | ^[ ]{{2}}File[ ]".*\n(?:[ ]{{4}}.*\n){{0,3}}    # An exception of any other name
        (?!{EXCEPTION})[\w.]+:[ ](?=\S)
    """,
    re.MULTILINE | re.VERBOSE,
)
_LOGGED = re.compile(
    rf"(?<!\w)(?:E{_HEADER}|(?:ERROR|FATAL|CRITICAL)[:\]] ?(?!pip's dependency resolver)\S)"
    r"|^[ \t]*(?:error|fatal|E): \S",
    re.MULTILINE,
)
# The last resort, so that a failure in unknown words is still shown.
_SUSPECT = re.compile(
    r"""^(?!.{0,60}\b(?:[IW]\d{4}|[IW]|INFO|WARNING|\w*Warning)\b).{0,300}?(?<!\b0[ ])\b(?:
        (?i:failed|fatal|crashed|aborted|aborting|died|terminat(?:ed|ing))
      | (?i:timed[ ]out|out[ ]of[ ]memory|stack[ ]?trace|not[ ]found|no[ ]such|denied)
      | (?i:cannot|can't|could[ ]not|couldn't|unable[ ]to)(?![ ](?:load[ ]dynamic|dlopen))
      | (?i:no[ ](?:valid|usable)[ ]\w+|does(?:[ ]not|n't)[ ]exist|is[ ]not[ ](?:a[ ])?valid)
      | (?i:error|exception)(?=:[ ][^\d\s])
      | (?i:exit(?:ed)?(?:[ ]with)?(?:[ ]code|[ ]status){1,2}:?[ ]-?[1-9]\d*)
      | Traceback[ ]\(most[ ]recent[ ]call[ ]last
    )\b
    | Error[ ]reported[ ]to | op_kernel\.cc:\d+\][ ]\S | OP_REQUIRES[ ]failed
    | [Uu]n(?:caught|handled)[ ]exception
    | errors_impl\.\w+Error | CUDA_ERROR_[A-Z]
    """,
    re.MULTILINE | re.VERBOSE,
)
_OP_FAILED = re.compile(r"Error reported to|op_kernel\.cc:|OP_REQUIRES failed")
# Each kind of line, and the gravest finding that still leaves it worth showing.
_KINDS = ((_STOPPING, Impact.SYMPTOM), (_LOGGED, Impact.HINT), (_SUSPECT, Impact.HINT))
_FRAME = re.compile(
    r'File "?(?P<file>[^"\n]{1,300}?)(?:", line |:)(?P<line>\d+)\b'
    r"|(?P<cell>Cell In ?\[\d+\], line \d+)"
)
_NOT_THE_USERS = re.compile(r"-packages[/\\]|[/\\]lib[/\\]|^<|__autograph_|^tensorflow/", re.I)
_PACKAGE = re.compile(r"-packages[/\\](\w+)[/\\][\w/\\]{1,200}\.py")
_CALLED_BY_ALL = ("numpy", "google", "absl", "IPython", "ipykernel", "pip", "setuptools")
_CORE = ("tensorflow", "tensorflow_core", "tensorflow_estimator", "keras", "tf_keras")


@dataclass(frozen=True)
class LastError:
    quote: str | None = None
    impact: Impact = Impact.NOTE  # Of the gravest finding that it is shown beside.
    parts: Values = field(default_factory=dict)  # Only of an error that stops a program.


class ErrorWatch:
    """Keeps the two places where the last error can be: the last mention of one, and the end.

    Its properties are for after the last block.
    """

    def __init__(self) -> None:
        self._mention = b""
        self._tail = b""

    def feed(self, block: bytes) -> None:
        text = self._tail + block
        ends = [match.end() for match in _MENTION.finditer(text)]
        self._tail = text[-_NEAR:]
        if ends:
            self._mention = text[max(ends[-1] - _NEAR, 0) : ends[-1] + _NEAR]

    @cached_property
    def _passages(self) -> list[str]:
        texts = dict.fromkeys((self._tail, self._mention))
        return [clean(b"", text, b"")[0].replace(WRAP, "") for text in texts]

    @property
    def tail(self) -> str:
        return self._passages[0]

    @property
    def passage(self) -> str:
        """The text round the last error, and the end."""
        tail, *mention = self._passages
        return "\n".join([*(each for each in mention if each not in tail), tail])

    @cached_property
    def location(self) -> str | None:
        """The last frame of a traceback that is not in an installed package."""
        for frame in reversed(list(_FRAME.finditer(self._passages[-1]))):
            if frame["cell"] or not _NOT_THE_USERS.search(frame["file"]):
                return frame["cell"] or f"{frame['file']}, line {frame['line']}"
        return None

    @cached_property
    def package(self) -> str | None:
        """The add-on in which a traceback ends, if it ends in one."""
        names = _PACKAGE.findall(self._passages[-1])
        last = next((name for name in reversed(names) if name not in _CALLED_BY_ALL), None)
        return None if last in _CORE else last

    def last(self, is_known: Callable[[str], bool]) -> LastError:
        """The last error that is not known."""
        for (pattern, impact), passage in product(_KINDS, self._passages):
            for match in list(pattern.finditer(passage))[: -_MOST_TRIED - 1 : -1]:
                position = match.end() - 1
                record = record_at(passage, position)
                is_aside = ASIDE.search(record)
                if pattern is _SUSPECT and is_aside:
                    continue
                if not (is_source_code(passage, position) or is_known(record)):
                    stops = (pattern is _STOPPING or _OP_FAILED.search(record)) and not is_aside
                    parts = describe_error(passage, position) if stops else {}
                    return LastError(quote(passage, position, match.end()), impact, parts)
        return LastError()
