"""Write the two sample corpora: python data/sample/generate.py [FOLDER]

Every name is drawn from syllables and every sentence from a template, so none of it is real.
The entity corpus is hard in the ways that news is: many names are rare or unseen, a town also
names its team and some people, many contexts fit several types, and headlines lose their case.
"""

import random
import re
import sys
from itertools import accumulate
from pathlib import Path

SEED = 0
SENTENCES = {"train": 2300, "dev": 400, "test": 600}
TEXTS = {"train": 1200, "dev": 200, "test": 400}
NAMES_PER_KIND = 1500
HEADLINE_SHARE = 0.08

# A slot in capitals is an entity; one such as PER/ORG takes either type. Others are in WORDS.
TEMPLATES = """
{PER/ORG/LOC} {said} on {day} that the {thing} would {change} {when}
{PER} , the {role} of {ORG/LOC} , {said} the {thing} was {quality}
{title} {PER} {met} {PER/ORG} in {LOC} {when}
the {MISC} {role} , {PER} , {said} nothing about the {thing}
{PER} scored twice as {TEAM} {beat} {TEAM} {when}
{PER} , {number} , was born in {LOC} and worked for {ORG/PER}
" the {thing} is {quality} , " {PER/ORG} {said} {when}
{ORG} {said} its {goods} sales would {change} by {number} percent
shares of {ORG} {moved} {number} percent in {LOC} {when}
{ORG/PER} agreed to buy a {quality} {goods} plant from {ORG/PER/LOC}
a {role} at {ORG} {said} {MISC} {people} had {met} {PER/ORG}
{TEAM} {beat} {TEAM} in the {EVENT} on {day}
{TEAM/LOC} {number} {TEAM/LOC} {number}
{PER/LOC} {beat} {PER/LOC} at the {EVENT}
{people} in {LOC} {said} the {thing} was {quality}
{weather} closed the road from {LOC} to {LOC} {when}
{LOC/ORG} will send {number} tonnes of {goods} to {LOC/ORG}
{MISC} {goods} prices {moved} {when} after {weather} in {LOC}
{MISC} and {MISC} {people} {met} {people} near {LOC}
the {EVENT} opens in {LOC} on {day}
{PER/ORG/LOC} {answered} the {thing} {when}
{PER/ORG/LOC} {answered} a {thing} from {PER/ORG/LOC}
{people} {answered} the {MISC/ORG/LOC} {thing} on {day}
talks between {PER/ORG/LOC} and {PER/ORG/LOC} ended {when}
the {role} {met} {PER/TEAM} before the {thing} reached {PER/ORG/LOC}
little is known about {PER/ORG/LOC/EVENT} , the {role} {said}
the {thing} came {number} days after a visit to {LOC/ORG/PER}
{goods} prices {moved} {when} , {people} {said}
the {role} {said} the {quality} {thing} would {change} in {month}
{weather} is expected on {day} and again in {month}
{people} {answered} the {thing} , which {moved} by {number} percent in {month}
{rare} and {rare} remain {quality} , according to the {role}
"""

WORDS = {
    "said": "said,reported,announced,warned,added,claimed,confirmed,wrote",
    "day": "Monday,Tuesday,Wednesday,Thursday,Friday,Saturday,Sunday",
    "month": "January,March,April,May,June,August,October,December",
    "when": "on {day},last week,in {month},this year,late on {day},at noon,after {number} days",
    "thing": "plan,offer,report,budget,treaty,contract,ruling,proposal,tax,loan,survey,{rare}",
    "change": "rise,fall,double,shrink,recover,stall,grow,ease",
    "moved": "rose,fell,slipped,jumped,climbed,dropped,eased",
    "quality": "fair,costly,weak,modest,new,late,sound,risky,small,unclear",
    "role": "mayor,director,coach,minister,treasurer,founder,envoy,captain,judge",
    "title": "Mayor,Judge,Minister,Captain,Professor,Coach",
    "met": "met,joined,visited,called,thanked,hosted",
    "beat": "beat,defeated,edged,held,trailed,faced",
    "answered": "rejected,welcomed,backed,criticised,reviewed,ignored,accepted",
    "goods": "wheat,copper,timber,cotton,steel,coffee,paper,salt,{rare}",
    "people": "farmers,traders,police,officials,students,voters,analysts,fans",
    "weather": "rain,snow,fog,frost,flooding,a storm",
    "firm": "Bank,Group,Mills,Air,Steel,Press,Union,Institute",
    "event": "Cup,Open,Games,Prize,Festival",
}

CLAUSES = (
    ", {people} {said}",
    ", although the {thing} is {quality}",
    ", according to {PER/ORG}",
    "while {goods} prices {moved}",
    "despite {weather} in {LOC}",
)

TOPICS = {
    "business": "shares profit merger loan bank prices exports market budget sales tax investors",
    "science": "study cells telescope fossil theory laboratory genes orbit sample data climate",
    "sport": "match coach goal season final league runner title stadium record injury fans",
    "travel": "ferry hotel beach visa island luggage museum route tickets guide harbour flight",
}
FILLER = "the a new after before with of in and this week big early local plan report says for"


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        kinds = ("given", "family", "place", "brand", "rare")
        self.names = {kind: [self.invent() for _ in range(NAMES_PER_KIND)] for kind in kinds}
        self.zipf = list(accumulate(rank**-1.1 for rank in range(2, NAMES_PER_KIND + 2)))

    def invent(self) -> str:
        onsets, vowels = "b br d dr f g h k kr l m n p r s st t v z", "a e i o u ai ou"
        pick = self.random.choice
        syllables = [pick(onsets.split()) + pick(vowels.split()) for _ in range(pick((2, 2, 3)))]
        return ("".join(syllables) + pick(["", "n", "r", "l", "sk", "th"])).capitalize()

    def name(self, kind: str) -> str:
        return self.random.choices(self.names[kind], cum_weights=self.zipf)[0]

    def entity(self, slot: str) -> tuple[str, str]:
        """A name and its type."""
        place, family, brand = self.name("place"), self.name("family"), self.name("brand")
        full, firm = f"{self.name('given')} {family}", self.word("firm")
        label, forms = {
            "PER": ("PER", {full: 9, family: 8, place: 3}),
            "ORG": ("ORG", {brand: 5, family: 2, f"{brand} {firm}": 2, f"{firm} of {place}": 1}),
            "TEAM": ("ORG", {place: 3, f"{place} United": 1, brand: 1}),
            "LOC": ("LOC", {place: 15, family: 2, f"Port {family}": 1, f"North {place}": 2}),
            "MISC": ("MISC", {f"{place}ian": 1}),
            "EVENT": ("MISC", {f"{name} {self.word('event')}": 1 for name in (place, brand)}),
        }[slot]
        return self.random.choices(list(forms), list(forms.values()))[0], label

    def word(self, slot: str) -> str:
        if slot == "number":
            return str(self.random.randint(2, 60))
        if slot == "rare":
            return self.name("rare").lower()
        choice = self.random.choice(WORDS[slot].split(","))
        return re.sub(r"\{(\w+)\}", lambda match: self.word(match[1]), choice)

    def sentence(self) -> str:
        template = self.random.choice(TEMPLATES.strip().splitlines())
        headline = self.random.random() < HEADLINE_SHARE
        if not headline:
            clauses = self.random.sample(CLAUSES, self.random.choice((0, 0, 1)))
            template = " ".join([template, *clauses, "."])
        rows = [row for piece in template.split() for row in self.rows(piece)]
        rows[0] = rows[0][0][0].upper() + rows[0][0][1:], rows[0][1]
        return "".join(f"{word.upper() if headline else word}\t{tag}\n" for word, tag in rows)

    def rows(self, piece: str) -> list[tuple[str, str]]:
        slot = piece.strip("{}")
        if slot == piece:
            return [(piece, "O")]
        if slot.islower():
            return [(word, "O") for word in self.word(slot).split()]
        name, label = self.entity(self.random.choice(slot.split("/")))
        return [(word, f"{'I' if i else 'B'}-{label}") for i, word in enumerate(name.split())]

    def topic_row(self) -> str:
        """A bag of words: fillers, the topic's own, and strays from any topic."""
        topic = self.random.choice(list(TOPICS))
        pools = [FILLER, TOPICS[topic], " ".join(TOPICS.values())]
        chosen = self.random.choices(pools, (5, 3, 2), k=self.random.randint(7, 14))
        return " ".join(self.random.choice(pool.split()) for pool in chosen) + f",{topic}\n"


def generate(folder: Path) -> None:
    writer = Writer(SEED)
    files = {
        f"{split}.conll": "# generated text; see generate.py\n"
        + "".join(writer.sentence() + "\n" for _ in range(count))
        for split, count in SENTENCES.items()
    }
    for split, count in TEXTS.items():
        rows = [writer.topic_row() for _ in range(count)]
        files[f"topics/{split}.csv"] = "text,label\n" + "".join(rows)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="")


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
