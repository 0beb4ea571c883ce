"""Three-valued logic. A condition that cannot be read one way only is doubtful."""

from enum import IntEnum


class Truth(IntEnum):
    """Ordered so that `min` is "and" and `max` is "or"."""

    FALSE = 0
    DOUBTFUL = 1
    TRUE = 2

    @staticmethod
    def of(sure: bool, maybe: bool = False) -> "Truth":
        return Truth.TRUE if sure else Truth.DOUBTFUL if maybe else Truth.FALSE

    @staticmethod
    def agreed(answers: list["Truth"]) -> "Truth":
        """What several values say together: doubtful if they differ, false if there are none."""
        return Truth.FALSE if not answers else answers[0] if len(set(answers)) == 1 else Truth.DOUBTFUL

    def negated(self) -> "Truth":
        return Truth(Truth.TRUE - self)
