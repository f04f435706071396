#!/usr/bin/env python3
"""Write a labelled patient file for a population other than the American one of make_households.py.

    make_population.py POPULATION OUT.csv [--rows 30000] [--seed 1]

Names and streets come from Faker (`pip install faker`). The columns `person` and `household` are the ground truth.
To add a population, add an entry to POPULATIONS; any Faker locale is valid.
"""

import argparse
import csv
import datetime
import random
from dataclasses import dataclass
from pathlib import Path

from faker import Faker


@dataclass(frozen=True)
class Population:
    locale: str
    name_format: str = "split"  # "split", "given_first" or "family_first"
    surname_count: int = 1
    second_given_rate: float = 0.0  # twins with two given names often share the first
    estimated_birth_date_rate: float = 0.0  # registered as born on 1 January
    titles: tuple[str, ...] = ()  # (female, male)
    has_mother_column: bool = False
    national_id_rate: float = 0.0
    max_rows_per_person: int = 4  # a large value gives one row per visit
    custom: str = ""  # a naming custom of `format_names`


POPULATIONS = {
    "brazil": Population(
        "pt_BR", name_format="given_first", surname_count=2, second_given_rate=0.4, has_mother_column=True
    ),
    "spain": Population("es_ES", name_format="given_first", surname_count=2, national_id_rate=0.4),
    "india": Population("en_IN", estimated_birth_date_rate=0.6, titles=("Smt.", "Shri")),
    "pakistan": Population("en_PK", estimated_birth_date_rate=0.9, second_given_rate=0.5),
    "korea": Population("ko_KR", name_format="family_first"),
    "hungary": Population("hu_HU", name_format="family_first"),
    "germany": Population("de_DE", titles=("Frau", "Herr")),
    "visits": Population("en_GB", national_id_rate=0.3, max_rows_per_person=200),
    "iceland": Population("is_IS", second_given_rate=0.6, national_id_rate=0.5, custom="patronymic_surname"),
    "russia": Population("ru_RU", name_format="family_first", custom="patronymic_middle_name"),
    "indonesia": Population(
        "id_ID", name_format="given_first", second_given_rate=0.5, estimated_birth_date_rate=0.2, custom="no_surname"
    ),
}


class Generator:
    def __init__(self, population: Population, seed: int, row_count: int) -> None:
        self.population, self.rng, self.faker = population, random.Random(seed), Faker(population.locale)
        self.faker.seed_instance(seed)
        samplers = {"F": self.faker.first_name_female, "M": self.faker.first_name_male, "family": self.faker.last_name}
        self.name_pools = {kind: sorted({sample() for _ in range(8000)}) for kind, sample in samplers.items()}
        for pool in self.name_pools.values():
            self.rng.shuffle(pool)
        self.alphabet = sorted(
            {char for pool in self.name_pools.values() for name in pool for char in name[1:].lower()}
        )
        self.cities = [(self.faker.city(), self.faker.postcode()) for _ in range(max(20, row_count // 400))]

    def sample_bool(self, probability: float) -> bool:
        return self.rng.random() < probability

    def sample_name(self, kind: str) -> str:
        pool = self.name_pools[kind]
        return pool[int(len(pool) * self.rng.random() ** 2)]

    def sample_address(self) -> dict[str, str]:
        city, postal_code = self.rng.choice(self.cities)
        return {"street": self.faker.street_address().replace("\n", " "), "city": city, "postal_code": postal_code}

    def sample_phone(self) -> str:
        return f"9{self.rng.randrange(10**9):09}"

    def sample_birth_date(self, min_year: int, max_year: int) -> datetime.date:
        date = datetime.date(self.rng.randint(min_year, max_year), 1, 1)
        if self.sample_bool(self.population.estimated_birth_date_rate):
            return date
        return date + datetime.timedelta(self.rng.randrange(365))

    def make_person(self, sex: str, birth_date: datetime.date, shared: dict, members: list[dict]) -> dict:
        given = [self.sample_name(sex) for _ in range(1 + self.sample_bool(self.population.second_given_rate))]
        if any(given[0] == member["given"][0] for member in members):
            return self.make_person(sex, birth_date, shared, members)
        personal = {"phone": self.sample_phone()} if birth_date.year < 2008 and self.sample_bool(0.5) else {}
        national_id = str(self.rng.randrange(10**9, 10**10))
        # A twin is made from the sibling, and a child from the household; either has a father's name already.
        if self.population.custom:
            personal["father"] = shared.get("father") or self.sample_name("M")
        if self.population.custom == "no_surname":
            personal["family"] = [self.sample_name("family")] if self.sample_bool(0.7) else []
        return {**shared, **personal, "sex": sex, "birth_date": birth_date, "given": given, "national_id": national_id}

    def make_twin(self, sibling: dict, members: list[dict]) -> dict:
        sex = sibling["sex"] if self.sample_bool(0.67) else "FM"[sibling["sex"] == "F"]
        twin = self.make_person(sex, sibling["birth_date"], sibling, members)
        name = sibling["given"][0]
        rhymes = [other for other in self.name_pools[sex] if other[1:] == name[1:] and other[0] != name[0]]
        can_share_name = (
            len(sibling["given"]) == 2 and sex == sibling["sex"] and twin["given"][0] != sibling["given"][1]
        )
        if can_share_name and self.sample_bool(0.5):
            twin["given"] = [name, twin["given"][0]]
        elif rhymes and self.sample_bool(0.5):
            twin["given"] = [self.rng.choice(rhymes)]
        return twin

    def make_household(self) -> list[dict]:
        shared, year = {"address": self.sample_address(), "phone": self.sample_phone()}, self.rng.randint(1945, 1998)
        surname_count = self.population.surname_count
        members: list[dict] = []
        for sex in "MF":
            family = [self.sample_name("family") for _ in range(surname_count)]
            if members and surname_count == 1 and self.sample_bool(0.7):
                family = members[0]["family"] or family
            mother = f"{self.sample_name('F')} {self.sample_name('family')} {family[-1]}"
            birth_date = self.sample_birth_date(year - 3, year + 3)
            members.append(self.make_person(sex, birth_date, {**shared, "family": family, "mother": mother}, members))
        father, mother = members
        shared["family"] = (father["family"][:1] + mother["family"][:1])[:surname_count]
        shared["father"] = father["given"][0]
        shared["mother"] = " ".join(mother["given"] + mother["family"])
        for age in self.rng.sample(range(22, 40), self.rng.choice([0, 1, 2, 2, 3, 4])):
            if year + age <= 2025:
                sex = self.rng.choice("FM")
                members.append(self.make_person(sex, self.sample_birth_date(year + age, year + age), shared, members))
                if self.sample_bool(0.03):
                    members.append(self.make_twin(members[-1], members))
        return members

    def add_typo(self, text: str, probability: float, alphabet: list[str] | str) -> str:
        if len(text) < 3 or not self.sample_bool(probability):
            return text
        index, char = self.rng.randrange(1, len(text) - 1), self.rng.choice(alphabet)
        prefix, original, suffix = text[:index], text[index], text[index + 1 :]
        edits = [suffix, char + suffix, original * 2 + suffix, suffix[0] + original + suffix[1:]]
        return prefix + self.rng.choice(edits)

    def format_names(self, person: dict) -> tuple[list[str], list[str]]:
        """Return the given names and surnames that the population's custom gives `person`."""
        is_male, given, family = person["sex"] == "M", person["given"], person["family"]
        if self.population.custom == "patronymic_surname":
            return given, [person["father"].removesuffix("ur") + ("sson" if is_male else "sdóttir")]
        if self.population.custom == "patronymic_middle_name":
            stem = family[0].removesuffix("а")
            patronymic = person["father"].rstrip("айь") + ("ович" if is_male else "овна")
            return given + [patronymic] * self.sample_bool(0.8), [stem if is_male else f"{stem}а"]
        return given, family

    def make_row(self, person: dict) -> dict[str, str]:
        population, birth_date = self.population, person["birth_date"]
        if birth_date.timetuple().tm_yday == 1 and self.sample_bool(0.15):
            birth_date = birth_date.replace(year=birth_date.year + self.rng.choice([-2, -1, 1, 2]))
        elif self.sample_bool(0.02):
            birth_date += datetime.timedelta(self.rng.choice([-10, -1, 1, 10, 365]))
        given_names, surnames = self.format_names(person)
        given = " ".join(self.add_typo(word, 0.05, self.alphabet) for word in given_names)
        surnames = surnames[: 1 if self.sample_bool(0.1) else 2]
        family = " ".join(self.add_typo(word, 0.04, self.alphabet) for word in surnames)
        if population.titles and birth_date.year < 2005 and self.sample_bool(0.3):
            given = f"{population.titles[person['sex'] == 'M']} {given}"
        names = {
            "split": {"given": given, "family": family},
            "given_first": {"full_name": f"{given} {family}"},
            "family_first": {"full_name": f"{family} {given}"},
        }[population.name_format]
        row = {
            **names,
            "birth_date": "" if self.sample_bool(0.01) else birth_date.isoformat(),
            "sex": person["sex"],
            **person["address"],
            "phone": "" if self.sample_bool(0.2) else self.add_typo(person["phone"], 0.02, "0123456789"),
        }
        row["street"] = "" if self.sample_bool(0.05) else self.add_typo(row["street"], 0.08, self.alphabet)
        if population.national_id_rate:
            row["national_id"] = person["national_id"] if self.sample_bool(population.national_id_rate) else ""
        if population.has_mother_column:
            row["extra_mother"] = "" if self.sample_bool(0.1) else self.add_typo(person["mother"], 0.08, self.alphabet)
        return row

    def make_rows(self, person: dict) -> list[dict[str, str]]:
        max_rows = self.population.max_rows_per_person
        row_count = min(max_rows, int(self.rng.paretovariate(0.9 if max_rows > 4 else 1.8)))
        rows = []
        for _ in range(row_count):
            rows.append(self.make_row(person))
            if self.sample_bool(0.15 / max(1, row_count / 4)):
                address = self.sample_address()
                phone = self.sample_phone() if self.sample_bool(0.4) else person["phone"]
                person = {**person, "address": address, "phone": phone}
        return rows


def write_population(population: Population, output_path: str, row_count: int, seed: int) -> None:
    generator, rows, household = Generator(population, seed, row_count), [], 0
    while len(rows) < row_count:
        household += 1
        for index, person in enumerate(generator.make_household()):
            rows += [
                {**row, "person": f"{household}-{index}", "household": household} for row in generator.make_rows(person)
            ]
    generator.rng.shuffle(rows)
    with Path(output_path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["id", *rows[0]])
        writer.writeheader()
        writer.writerows({"id": index, **row} for index, row in enumerate(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("population", choices=POPULATIONS)
    parser.add_argument("output_path")
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    write_population(POPULATIONS[arguments.population], arguments.output_path, arguments.rows, arguments.seed)
