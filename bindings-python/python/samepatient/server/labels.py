"""The console's labels for the registry's names."""

from typing import NamedTuple

GRADES = {"certain": "Certain", "probable": "Probable", "possible": "Possible", "certainly-not": "Certainly not"}

CONFLICTS = {
    "twin_names": "Twin-like names",
    "birth_order": "Different birth order",
    "newborn": "Unnamed newborn",
    "suffix": "Different suffix",
    "generation": "A generation apart",
    "names": "Different names",
    "identifier": "Identifier conflict",
    "held_apart": "Held apart",
    "death_date": "Different death dates",
    "different_identifiers": "Different identifiers",
    "name_and_birth_date": "Name and birth date differ",
    "birth_date_and_identifier": "Birth date and id differ",
    "names_only": "Only the names agree",
    "no_name": "No name",
    "estimated_birth_date": "Estimated birth date",
    "stable_field": "A stable field differs",
}

KINDS = {
    "ambiguous": "Fits two patients",
    "master_identities": "Two master identities",
    "overlay": "Possible overlay",
    "pending_overlay": "Waits for an overlay",
    "doubted_link": "Link in doubt",
    "undone": "Undone",
}

ACTIONS = (
    "linked",
    "held_apart",
    "confirmed",
    "merged",
    "split",
    "undone",
    "accepted",
    "queued",
    "withdrawn",
    "added",
    "revised",
    "replaced",
    "removed",
    "erased",
    "loaded",
    "configured",
    "model_changed",
)

_LABELS = {
    "given": "Given name",
    "middle": "Middle name",
    "family": "Family name",
    "street": "Address",
    "ssn": "SSN",
    "mrn": "MRN",
    "id": "Record id",
    "former_family": "Former family name",
    "full_name": "Name",
    "rivals": "Other explanations",
}

MATCH_LEVELS = {
    "exact": "",
    "leading_zeros": "but for leading zeros",
    "nickname": "nickname or variant",
    "partial": "in part",
    "typo": "one typo",
    "initial": "initial",
}

_CHECK_CHARTS = "Check both charts before you link."
_TWINS = ("These may be twins.", "Twins share a birth date, a family name and a home. Check the given names.")
_NAMESAKES = ("These may be a parent and a namesake child.", "Check the birth years and the suffixes.")

# A heading and advice for each conflict, rival hypothesis and kind of entry.
WARNINGS = {
    "twin": _TWINS,
    "twin_names": _TWINS,
    "birth_order": ("These may be twins.", "Their birth orders differ."),
    "newborn": ("One of these is an unnamed newborn.", "It could be this patient or a twin. Check the chart."),
    "namesake": _NAMESAKES,
    "suffix": _NAMESAKES,
    "generation": _NAMESAKES,
    "names": ("A name differs or is missing.", "Check that this is one person and not a relative."),
    "housemate": ("These may be two people in one household.", "A shared address or phone says little."),
    "identifier": ("One identifier, but a different birth year or sex.", "The identifier may be mistyped or borrowed."),
    "held_apart": ("A steward held these patients apart.", "Undo that decision first if it was wrong."),
    "death_date": ("The death dates differ.", "These may be two people. Check both charts."),
    "different_identifiers": ("An authoritative system gives these records different identifiers.", _CHECK_CHARTS),
    "name_and_birth_date": ("A name and the birth date both differ.", "These may be relatives."),
    "birth_date_and_identifier": ("The birth date and the SSN or national id both differ.", _CHECK_CHARTS),
    "names_only": ("Nothing but the names agree.", "Strangers share names. Look for other evidence."),
    "no_name": ("A record has no name.", "It could be anyone in this household."),
    "estimated_birth_date": ("Only the names and an estimated birth date agree.", "Many people are given 1 January."),
    "stable_field": ("No contact detail agrees, and a middle name, mother's name or id differs.", _CHECK_CHARTS),
    "ambiguous": ("This record fits more than one patient.", "Look at its other open pairs before you link."),
    "master_identities": ("Both patients are master identities.", "Only their source can join them."),
    "overlay": ("The source rewrote this record as what looks like another person.", "Compare the two versions."),
    "doubted_link": ("These records are linked now, and newer data casts doubt on it.", "Holding apart splits them."),
}


class Choices(NamedTuple):
    """The two buttons of a pair, and the verb that confirms each."""

    same: str
    apart: str
    same_done: str
    apart_done: str


_CHOICES = {
    "overlay": Choices("Accept new version", "Another person", "Accepted", "Held apart"),
    "doubted_link": Choices("Keep link", "Hold apart", "Kept the link of", "Held apart"),
}


def get_choices(kind: str) -> Choices:
    """The buttons for this kind of queue entry."""
    return _CHOICES.get(kind, Choices("Link", "Hold apart", "Linked", "Held apart"))


def get_warnings(names: list[str | None]) -> list[tuple[str, str]]:
    """The warnings for these names, each heading once."""
    return list(dict(WARNINGS[name] for name in reversed(names) if name in WARNINGS).items())[::-1]


def get_label(name: str) -> str:
    """A snake_case name as a label."""
    return _LABELS.get(name, name.replace("_", " ").capitalize())
