"""The names and places that synthetic patients are drawn from."""

import csv
import random
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Generic, TypeVar

EMBEDDED = Path(__file__).resolve().parent.parent / "core" / "data"
GROUPS = {"white": 60, "hispanic": 20, "black": 13, "api": 7}

T = TypeVar("T")


class Urn(Generic[T]):
    """Draws items in proportion to their weights."""

    def __init__(self, items: list[T], weights: list[float]) -> None:
        self.items, self.bounds = items, list(accumulate(weights))

    def draw(self, rng: random.Random) -> T:
        return self.items[bisect(self.bounds, rng.random() * self.bounds[-1])]


@dataclass(frozen=True)
class Place:
    zip: str
    city: str
    state: str
    population: int


@dataclass(frozen=True)
class Population:
    """Names by group (and sex), and how often a real name is missing from each list."""

    family: dict[str, Urn[str]]
    given: dict[tuple[str, str], Urn[str]]
    unlisted_family: float
    unlisted_given: float
    nicknames: dict[str, list[str]]
    places: list[Place]

    def region(self, people: int) -> Urn[Place]:
        """Neighbouring ZIP codes that together hold about so many people."""
        sizes = [float(place.population) for place in self.places]
        count = max(12, bisect(list(accumulate(sizes)), people))
        return Urn(self.places[:count], sizes[:count])


def from_reference(directory: Path) -> Population:
    """The whole Census tables, with names that differ between the groups."""

    def table(name: str) -> list[dict[str, str]]:
        with (directory / name).open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    last, first = table("surnames_2020.csv"), table("first_names_2020.csv")
    last_names, first_names = ([row["name"].title() for row in rows] for rows in (last, first))
    nicknames = defaultdict(list)
    for row in table("nicknames.csv"):
        nicknames[row["name"].title()].append(row["nickname"].title())

    def bearers(row: dict[str, str], group: str) -> float:
        return int(row["count"]) * float(row[f"pct{group}"])

    family = {group: Urn(last_names, [bearers(row, group) for row in last]) for group in GROUPS}
    given = {
        (group, sex): Urn(first_names, [bearers(row, group) * abs(other - float(row["pctmale"])) for row in first])
        for group in GROUPS
        for sex, other in (("M", 0), ("F", 100))
    }
    zips = [row for row in table("zip_population.csv") if row["zip"] >= "02100"]
    places = [Place(row["zip"], row["city"], row["state"], int(row["population"])) for row in zips]
    return Population(family, given, 0.12, 0.06, nicknames, places)


def from_embedded_tables() -> Population:
    """The common names that the core embeds, the same for every group, and invented towns."""

    def lines(name: str) -> list[list[str]]:
        return [line.title().split() for line in (EMBEDDED / name).read_text(encoding="utf-8").splitlines()]

    def counted(name: str) -> tuple[list[str], list[float]]:
        rows = [(word, float(count)) for count, *words in lines(name) for word in words]
        return [row[0] for row in rows], [row[1] for row in rows]

    family = Urn(*counted("family_names.txt"))
    names, counts = counted("given_names.txt")
    male_shares = [int(tenths) / 9 for line in lines("given_sexes.txt") for tenths in line[0]]
    given = {
        sex: Urn(names, [count * abs(other - share) for count, share in zip(counts, male_shares, strict=True)])
        for sex, other in (("M", 0), ("F", 1))
    }
    rng, states, places = random.Random(0), [line[0].upper() for line in lines("states.txt")], []
    for number in range(6_000):
        if number % 6 == 0:
            town = family.draw(rng) + rng.choice(["ton", "ville", "field", " Falls", " Park", "port"])
        state = states[(states.index("MA") + number // 500) % len(states)]
        places.append(Place(f"{2_108 + number:05}", town, state, 2_000 + int(rng.random() ** 2 * 45_000)))
    by_group = {(group, sex): urn for group in GROUPS for sex, urn in given.items()}
    nicknames = {name: short_forms for name, *short_forms in lines("nicknames.txt")}
    return Population(dict.fromkeys(GROUPS, family), by_group, 0.45, 0.11, nicknames, places)
