#!/usr/bin/env python3
"""Write a labelled, synthetic patient file in which people live in households.

    bench/make_households.py ROWS OUT.csv [--seed N] [--noise X] [--reference DIRECTORY]

Names come from the tables that the core embeds, and towns are invented. With --reference (or
SAMEPATIENT_REFERENCE), names and ZIP codes follow the whole Census tables in that directory, and only
then do names differ by `name_group`; core/data/README.md lists the files. The file holds what makes
patient matching hard: twins, sons named after fathers, newborns without a name, a parent's
SSN on a child's chart, care homes, moves, marriages, placeholders and typing errors.
The rates are plausible guesses, not measurements. `person`, `household` and `name_group`
are the truth.
"""

import argparse
import csv
import os
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

from population import GROUPS, Population, Urn, from_embedded_tables, from_reference

TODAY = date(2026, 12, 1)
SUFFIXES = [("Street", "St"), ("Avenue", "Ave"), ("Road", "Rd"), ("Drive", "Dr"), ("Lane", "Ln")]
KEY_ROWS = ["qwertyuiop", "asdfghjkl", "zxcvbnm"]
SOUNDS = [("ph", "f"), ("c", "k"), ("ie", "y"), ("y", "i"), ("z", "s"), ("ll", "l"), ("nn", "n"),
          ("tt", "t"), ("son", "sen"), ("ee", "ea"), ("th", "t"), ("ai", "ay"), ("ck", "k")]  # fmt: skip
ACCENTS = [("ez", "éz"), ("ia", "ía"), ("no", "ño"), ("se", "sé"), ("on", "ón")]
COLUMNS = ["id", "source", "mrn", "given", "middle", "family", "suffix", "birth_date", "sex", "street", "city", "state",
           "postal_code", "phone", "email", "ssn", "person", "household", "name_group"]  # fmt: skip


@dataclass(frozen=True)
class Home:
    number: int
    street: str
    suffix: tuple[str, str]
    unit: str
    city: str
    state: str
    zip: str
    phone: str


@dataclass(frozen=True)
class Person:
    given: str
    middle: str
    family: str
    sex: str
    born: date
    ssn: str
    phone: str
    email: str
    suffix: str = ""
    former_family: str = ""
    mother: "Person | None" = None


class World:
    def __init__(self, rows: int, seed: int, noise: float, population: Population) -> None:
        self.rng, self.noise = random.Random(seed), noise
        self.groups = Urn(list(GROUPS), [float(share) for share in GROUPS.values()])
        self.population, self.zips = population, population.region(rows * 2)
        self.last, self.first, self.nicknames = population.family, population.given, population.nicknames
        self.area_codes = [self.rng.randrange(201, 990) for _ in range(2 + rows // 400_000)]

    def chance(self, p: float) -> bool:
        return self.rng.random() < p

    def has_error(self, p: float) -> bool:
        return self.chance(p * self.noise)

    def phone(self) -> str:
        return f"{self.rng.choice(self.area_codes)}{self.rng.randrange(200, 555)}{self.rng.randrange(10_000):04}"

    def ssn(self) -> str:
        return f"{self.rng.randrange(1, 666):03}{self.rng.randrange(1, 100):02}{self.rng.randrange(1, 9990):04}"

    def home(self) -> Home:
        rng, place = self.rng, self.zips.draw(self.rng)
        plan = random.Random(f"{place.zip}/{int(rng.random() ** 2 * (20 + place.population / 120))}")
        unit = f"{rng.randrange(1, 30)}{rng.choice(['', '', 'A', 'B'])}" if self.chance(0.25) else ""
        return Home(
            1 + int(rng.random() ** 2 * 3000),
            self.last["white"].draw(plan),
            plan.choice(SUFFIXES),
            unit,
            place.city,
            place.state,
            place.zip,
            self.phone(),
        )

    def name(self, names: Urn[str], unlisted: float) -> str:
        """A Census name or, as often as the Census lists miss one, a name spliced from two."""
        name = names.draw(self.rng)
        return name[:4] + names.draw(self.rng)[-4:].lower() if self.chance(unlisted) else name

    def person(self, group: str, family: str, sex: str, age: float) -> Person:
        rng, names = self.rng, self.first[group, sex]
        given = self.name(names, self.population.unlisted_given)
        handle = rng.choice([f"{given}.{family}", given[0] + family, given]).lower().replace(" ", "")
        email = f"{handle}{rng.randrange(1000)}@{rng.choice(['gmail.com', 'gmail.com', 'yahoo.com', 'outlook.com'])}"
        return Person(
            given,
            names.draw(rng),
            family,
            sex,
            TODAY - timedelta(days=int(age * 365.25)),
            self.ssn(),
            self.phone(),
            email,
        )

    def surname(self, group: str) -> str:
        name = self.name(self.last[group], self.population.unlisted_family)
        if self.chance(0.3 if group == "hispanic" else 0.015):
            return f"{name} {self.last[group].draw(self.rng)}"
        return name

    def twin(self, group: str, sibling: Person) -> Person:
        sex = sibling.sex if self.chance(0.66) else "MF"[sibling.sex == "M"]
        twin = self.person(group, sibling.family, sex, 0)
        names = [n for n in (self.first[group, sex].draw(self.rng) for _ in range(60)) if n != sibling.given]
        alike = max(names, key=lambda n: (n[0] == sibling.given[0]) * 2 + (n[-3:] == sibling.given[-3:]) * 3)
        in_sequence = sibling.born.year < 2011 and self.chance(0.7)
        return replace(
            twin,
            given=alike if self.chance(0.35) else names[0],
            born=sibling.born,
            ssn=f"{int(sibling.ssn) + 1:09}" if in_sequence else twin.ssn,
        )

    def household(self, group: str) -> list[Person]:
        rng = self.rng
        family, kind = self.surname(group), rng.random()
        if kind < 0.0004:
            return [self.person(group, self.surname(group), rng.choice("MFF"), rng.uniform(70, 100)) for _ in range(80)]
        if kind < 0.35:
            return [
                self.person(group, self.surname(group), rng.choice("MF"), rng.uniform(18, 95))
                for _ in range(rng.choice([1, 1, 1, 1, 2, 3]))
            ]
        age = rng.uniform(23, 88) if kind < 0.63 else rng.uniform(22, 66)
        father = self.person(group, family, "M", age + rng.uniform(-2, 6))
        mother = self.person(group, self.surname(group), "F", age)
        if self.chance(0.7):
            mother = replace(mother, family=family, former_family=mother.family)
        children: list[Person] = []
        for _ in range(0 if kind < 0.63 else rng.choice([1, 1, 2, 2, 2, 3, 4])):
            child = self.person(group, family, rng.choice("MF"), age - rng.uniform(19, min(41, age)))
            if child.sex == "M" and not father.suffix and self.chance(0.06):
                child = replace(child, given=father.given, middle=father.middle, suffix="Jr")
                father = replace(father, suffix="Sr")
            children += [child, self.twin(group, child)] if self.chance(0.017) else [child]
        minor = TODAY - timedelta(days=18 * 365)
        return [father, mother] + [
            replace(c, mother=mother, phone=mother.phone, email=mother.email) if c.born > minor else c for c in children
        ]

    def misspell(self, text: str) -> str:
        rng = self.rng
        sounds = [(a, b) for pair in SOUNDS for a, b in (pair, pair[::-1]) if a in text.lower()]
        if sounds and self.chance(0.35):
            return text.lower().replace(*rng.choice(sounds), 1).title()
        if len(text) < 3:
            return text
        i = rng.randrange(len(text) - 1)
        row = next((r for r in KEY_ROWS if text[i].lower() in r), "aeiou")
        key = row[(row.find(text[i].lower()) + rng.choice([-1, 1])) % len(row)]
        return rng.choice(
            [
                text[:i] + key + text[i + 1 :],
                text[:i] + text[i + 1 :],
                text[: i + 1] + key + text[i + 1 :],
                text[:i] + text[i + 1] + text[i] + text[i + 2 :],
            ]
        )

    def miskey(self, digits: str) -> str:
        i = self.rng.randrange(len(digits) - 1)
        if self.chance(0.4):
            return digits[:i] + digits[i + 1] + digits[i] + digits[i + 2 :]
        return digits[: i + 1] + str(self.rng.randrange(10)) + digits[i + 2 :]

    def names(self, p: Person, earlier: bool) -> tuple[str, str, str]:
        rng, given, middle, family = self.rng, p.given, p.middle, p.family
        if earlier and p.former_family and self.has_error(0.15):
            family = rng.choice([p.former_family, p.former_family, f"{p.former_family}-{family}"])
        if " " in family:
            one, two = family.split(" ", 1)
            family = rng.choice([family, family, f"{one}-{two}", one, one, one + two.lower()])
        if self.has_error(0.06) and given in self.nicknames:
            given = rng.choice(self.nicknames[given])
        elif self.has_error(0.01):
            given, middle = rng.choice(
                [(middle, ""), (given[0], middle), (given[:4], middle), (f"{given} {middle}", "")]
            )
        given, family = (self.misspell(n) if self.has_error(0.035) else n for n in (given, family))
        if self.chance(0.03):
            given, family = (n.replace(*rng.choice(ACCENTS)) for n in (given, family))
        if self.has_error(0.006):
            given, family = family, given
        middle = rng.choice(["", "", middle[:1], middle[:1], middle])
        if p.mother and (TODAY - p.born).days < 6 * 365 and self.chance(0.25 if earlier else 0.03):
            baby = "Boy" if p.sex == "M" else "Girl"
            return (
                rng.choice([f"Baby {baby}", f"Baby{baby.lower()}", f"B{baby[0]} {p.mother.given}"]),
                "",
                p.mother.family,
            )
        return given, middle, family

    def birth_date(self, born: date) -> str:
        text = born.isoformat()
        if self.has_error(0.008):
            return self.rng.choice(["", "", "1900-01-01"])
        if self.has_error(0.02) and born.day <= 12:
            return f"{text[:4]}-{text[8:]}-{text[5:7]}"
        if self.has_error(0.02):
            digits = self.miskey(text.replace("-", "")[2:])
            return f"{text[:2]}{digits[:2]}-{digits[2:4]}-{digits[4:]}"
        return text

    def record(self, p: Person, home: Home, earlier: bool) -> dict[str, str]:
        rng = self.rng
        given, middle, family = self.names(p, earlier)
        suffix = p.suffix if self.chance(0.6 if p.suffix == "Jr" else 0.3) else ""
        if suffix and self.chance(0.3):
            family, suffix = f"{family} {suffix}", ""
        street_name = self.misspell(home.street) if self.has_error(0.04) else home.street
        street = f"{home.number} {street_name} {rng.choice(home.suffix)}"
        if home.unit and self.chance(0.8):
            street += f" {rng.choice(['Apt ', '#', 'Unit '])}{home.unit}"
        phone = self.phone() if earlier and self.has_error(0.25) else home.phone if self.chance(0.25) else p.phone
        ssn = p.mother.ssn if p.mother and self.has_error(0.05) else p.ssn
        phone, ssn, zip_code = (self.miskey(v) if self.has_error(0.02) else v for v in (phone, ssn, home.zip))
        phone = rng.choice([phone, f"({phone[:3]}) {phone[3:6]}-{phone[6:]}", f"{phone[:3]}-{phone[3:6]}-{phone[6:]}"])
        ssn = rng.choice([ssn, f"{ssn[:3]}-{ssn[3:5]}-{ssn[5:]}"])
        housed = not self.has_error(0.04)
        return {
            "given": given,
            "middle": middle,
            "family": family,
            "suffix": suffix,
            "birth_date": self.birth_date(p.born),
            "sex": rng.choice(["U", "", "M", "F"]) if self.has_error(0.02) else p.sex,
            "street": street if housed else rng.choice(["", "", "Unknown", "Homeless"]),
            "city": home.city * housed,
            "state": home.state * housed,
            "postal_code": zip_code * housed,
            "phone": phone if self.chance(0.8) else rng.choice(["", "", "", "000-000-0000", "9999999999"]),
            "email": p.email if self.chance(0.35) else rng.choice([""] * 20 + ["none@none.com"]),
            "ssn": ssn if self.chance(0.25 if p.mother else 0.45) else rng.choice([""] * 12 + ["999-99-9999"]),
        }


def generate(rows: int, seed: int, noise: float, population: Population) -> Iterator[list[str]]:
    """Rows of `COLUMNS`, shuffled."""
    world = World(rows, seed, noise, population)
    # Each row waits as one string, so that ten million fit in memory.
    waiting: list[str] = []
    charts: Counter[str] = Counter()
    rng, person, household = world.rng, 0, 0
    while len(waiting) < rows:
        household += 1
        home, former_home = world.home(), world.home()
        group = world.groups.draw(rng)
        for member in world.household(group):
            person += 1
            for visit in range(rng.choices([0, 1, 2, 3, 4, 6], [15, 58, 19, 5.5, 2, 0.5])[0]):
                earlier = visit > 0 and world.chance(0.7)
                record = world.record(member, former_home if earlier and world.has_error(0.4) else home, earlier)
                source = rng.choice(["hospital", "hospital", "clinic", "lab"])
                cells = "\t".join(record.values())
                cells = cells.upper() if source == "lab" else cells
                waiting.append(f"{source}\t{charts[source]}\t{cells}\t{person}\t{household}\t{group}")
                charts[source] += 1
    del waiting[rows:]
    rng.shuffle(waiting)
    numbers = {source: rng.sample(range(100_000, 100_000 + 3 * n), n) for source, n in charts.items()}
    for index, row in enumerate(waiting):
        source, chart, *rest = row.split("\t")
        yield [str(index), source, str(numbers[source][int(chart)]), *rest]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", type=int)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--noise", type=float, default=1.0, help="multiplies the rates of typos, nicknames and moves")
    parser.add_argument("--reference", type=Path, default=os.environ.get("SAMEPATIENT_REFERENCE"))
    args = parser.parse_args()
    names = from_reference(args.reference) if args.reference else from_embedded_tables()
    with args.out.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        writer.writerows(generate(args.rows, args.seed, args.noise, names))
