"""Findings, grouped by cause: a thousand masks with one fault make one entry."""

from dataclasses import asdict, dataclass, field
from typing import Any

EXAMPLES = 3
LONGEST_EXAMPLE = 200


@dataclass
class Finding:
    cause: str
    count: int = 0
    examples: list[str] = field(default_factory=list)


class Report:
    def __init__(self) -> None:
        self.contents: list[str] = []
        self.problems: dict[str, Finding] = {}  # the server would refuse the file, or misread it
        self.warnings: dict[str, Finding] = {}  # it would give a score, but perhaps not the one that is meant
        self.unchecked: list[str] = []

    def problem(self, cause: str, example: str = "") -> None:
        _add(self.problems, cause, example)

    def warn(self, cause: str, example: str = "") -> None:
        _add(self.warnings, cause, example)

    def as_dict(self) -> dict[str, Any]:
        return {
            "ok": not self.problems,
            "contents": self.contents,
            "problems": [asdict(finding) for finding in self.problems.values()],
            "warnings": [asdict(finding) for finding in self.warnings.values()],
            "unchecked": self.unchecked,
        }

    def __str__(self) -> str:
        lines = list(self.contents)
        for heading, findings in (("Problem", self.problems), ("Warning", self.warnings)):
            for finding in findings.values():
                lines.append(f"{heading}: {finding.cause}.")
                lines.extend(f"    {example}" for example in finding.examples)
                if finding.examples and finding.count > len(finding.examples):
                    lines.append(f"    ... and {finding.count - len(finding.examples):,} more")
        lines.extend(f"Not checked: {what}." for what in self.unchecked)
        if self.problems:
            lines.append(f"Do not upload it: {counted(len(self.problems), 'problem')}.")
        else:
            scope = " in what could be checked" if self.unchecked else ""
            warned = f", but {counted(len(self.warnings), 'warning')}" if self.warnings else ""
            lines.append(f"No problem found{scope}{warned}.")
        return "\n".join(lines)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _add(findings: dict[str, Finding], cause: str, example: str) -> None:
    finding = findings.get(cause) or findings.setdefault(cause, Finding(cause))
    finding.count += 1
    if example and len(finding.examples) < EXAMPLES:
        shown = example[:LONGEST_EXAMPLE]
        finding.examples.append("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in shown))
