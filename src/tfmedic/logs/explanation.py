"""The answer to a log, as data and as text."""

from dataclasses import asdict, dataclass, field
from typing import Any

from tfmedic.findings.finding import Finding, Line
from tfmedic.findings.layout import format_finding, format_lines

_NEXT = (
    Line("but", "A log does not show everything. Errors go to standard error: keep it with 2>&1."),
    Line("next", "To check the install:"),
    Line("", "tfmedic doctor", "command"),
    Line("", "If the job hangs, is slow, or seems not to use the GPU:"),
    Line("", "tfmedic doctor --pid PID", "command"),
)


@dataclass(frozen=True)
class Harmless:
    """A kind of message that needs no action: its first line, and how many there were."""

    id: str
    summary: str
    line: str
    count: int


@dataclass(frozen=True, repr=False)
class Explanation:
    findings: tuple[Finding, ...]
    harmless: tuple[Harmless, ...]
    last_error: str | None  # The log's last error, if no finding explains it.
    location: str | None = None  # The line of the user's own code that a traceback ends in.
    # Where to look next, if there is a last error.
    next_steps: tuple[Line, ...] = ()
    # Versions that doctor read, if it was asked.
    environment: dict[str, str] = field(default_factory=dict, hash=False)
    # With no finding and no last error: where the log ends, and what it does not show.
    unknowns: tuple[Line, ...] = field(default=(), compare=False)

    def to_json(self) -> dict[str, Any]:
        return {
            "findings": [finding.to_json() for finding in self.findings],
            "harmless": [asdict(harmless) for harmless in self.harmless],
            "last_error": self.last_error,
            "location": self.location,
            "next_steps": [line.text for line in self.next_steps],
            "environment": self.environment,
        }

    def __repr__(self) -> str:
        return "\n\n".join(
            format_finding(part) if isinstance(part, Finding) else "\n\n".join(filter(None, part))
            for part in sections(self, 80)
        )


def sections(explanation: Explanation, width: int) -> list[Finding | tuple[str, str]]:
    """What to show, in order: findings, and (heading, body) pairs."""
    parts: list[Finding | tuple[str, str]] = []
    if explanation.last_error:
        lines = [Line("last error", explanation.last_error, "quote")]
        lines += [Line("your code", explanation.location, "quote")] if explanation.location else []
        lines += explanation.next_steps
        parts.append(("No rule explains the log's last error.", format_lines(lines, width)))
    elif not explanation.findings:
        lines = [*explanation.unknowns, *_NEXT]
        parts.append(
            (
                "tfmedic cannot tell from this text whether anything is wrong.",
                format_lines(lines, width),
            )
        )
    parts += explanation.findings
    if explanation.environment:
        lines = [Line(name, version) for name, version in explanation.environment.items()]
        parts.append(("In the environment:", format_lines(lines, width)))
    if explanation.harmless:
        lines = [line for harmless in explanation.harmless for line in _describe(harmless)]
        parts.append(("Harmless, and safe to ignore:", format_lines(lines, width)))
    return parts


def _describe(harmless: Harmless) -> tuple[Line, Line]:
    start = harmless.line if len(harmless.line) <= 44 else harmless.line[:41] + "..."
    times = f" ({harmless.count:,} times)" if harmless.count > 1 else ""
    return Line(harmless.id, f'"{start}"{times}'), Line("", harmless.summary)
