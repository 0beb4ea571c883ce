"""What a person sees of a held call. The gateway writes it once, and every channel shows the same one."""

import time
from dataclasses import dataclass, field

from holdgate.core.clock import span


@dataclass(frozen=True)
class Card:
    """Each string is one line, with invisible characters already spelled out."""

    action: str
    scope: list[str]
    impact: list[str]
    why: list[str]
    alternatives: list[str]
    undo: str
    diff: list[str] = field(default_factory=list)  # part of the impact; each line starts with +, -, a space or @
    claims: list[str] = field(default_factory=list)  # the server's own words

    def parts(self) -> list[tuple[str, list[str]]]:
        """The labelled parts that follow the action. The diff belongs after "Impact"."""
        labelled = {
            "Scope": self.scope,
            "Impact": self.impact,
            "Why you": self.why,
            "Alternatives": self.alternatives,
            "Undo": [self.undo],
            "Server's claims": self.claims,
        }
        return [(label, lines) for label, lines in labelled.items() if lines]

    def as_text(self, expires_at: float, diff_lines: int) -> str:
        """For channels that take only text. What a model wrote is set off by a bar, so it cannot pose as a part."""
        lines = [self.action]
        for label, content in self.parts():
            lines.append(f"{label}: {' '.join(content)}")
            if label == "Impact":
                lines += (f"│ {line}" for line in self.diff[:diff_lines])
                if (more := len(self.diff) - diff_lines) > 0:
                    lines.append(f"({more:,} more lines are not shown here. Review the call to see them.)")
        return "\n".join([*lines, f"Expires in {span(expires_at - time.time())}."])
