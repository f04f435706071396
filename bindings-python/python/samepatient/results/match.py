"""The outcome of comparing two records."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from samepatient.results.display import html, text

Grade: TypeAlias = Literal["certain", "probable", "possible", "certainly-not"]


class Evidence(NamedTuple):
    """What one field added to a match's weight.

    Attributes:
        field: The field, or ``"rivals"`` for the line that weighs twins, namesakes and housemates.
        comparator: How the values were compared.
        level: How alike they are, in words.
        reading: The measure behind the level, such as a Jaro-Winkler value.
        bits: What this line adds. The lines sum to the weight.
        u: The chance of this level between strangers, as it was used.
        left: The left value, masked.
        right: The right value, masked.
    """

    field: str
    comparator: str
    level: str
    reading: float | None
    bits: float
    u: float | None
    left: str
    right: str

    def __repr__(self) -> str:
        return f"Evidence({self.field}: {self.level}, {self.bits:+.1f} bits)"


class Match:
    """How sure we are that two records are one patient, and why. ``print`` shows the evidence.

    Attributes:
        weight: The evidence for one patient, in bits.
        score: The probability of one patient, from 0 to 1.
        grade: ``certain`` links, ``probable`` and ``possible`` need a person, ``certainly-not`` does neither.
    """

    __slots__ = ("_details", "grade", "score", "weight")

    def __init__(
        self, weight: float, score: float, grade: Grade, details: dict[str, Any] | Callable[[], dict[str, Any]]
    ) -> None:
        self.weight = weight
        self.score = score
        self.grade = grade
        # Wording the evidence costs more than scoring, so it waits until someone asks.
        self._details = details

    @classmethod
    def from_dict(cls, details: dict[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        return cls(details["weight"], details["score"], details["grade"], details)

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain data, with the thresholds in force and the model's fingerprint."""
        if not isinstance(self._details, dict):
            self._details = self._details()
        return dict(self._details)

    @property
    def method(self) -> str:
        """``"score"``, or the name of the rule that decided."""
        return str(self.to_dict()["method"])

    @property
    def evidence(self) -> list[Evidence]:
        """One line for each field, then one for the rivals."""
        return [Evidence(*(line.get(name) for name in Evidence._fields)) for line in self.to_dict()["evidence"]]

    @property
    def conflicts(self) -> list[str]:
        """What holds the pair at review however high it scores."""
        return list(self.to_dict()["conflicts"])

    @property
    def rival(self) -> str | None:
        """``twin``, ``namesake`` or ``housemate``, when that is a serious alternative."""
        rival: str | None = self.to_dict()["rival"]
        return rival

    @property
    def reason(self) -> str:
        """The outcome in one plain sentence."""
        return str(self.to_dict()["reason"])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Match) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.weight, self.grade))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.grade}, score {self.score:.4f}, {self.weight:.1f} bits>"

    def __str__(self) -> str:
        return text.format_match(self.to_dict())

    def _repr_html_(self) -> str:
        return html.format_match(self.to_dict())
