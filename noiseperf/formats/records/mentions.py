"""Entities given by their words alone, as LLMs list them."""

from dataclasses import dataclass
from typing import Any

from noiseperf.errors import InputError, warn
from noiseperf.formats.changes import Change
from noiseperf.formats.offsets import Note, Span, disjoint, token_bounds, tokens_at
from noiseperf.formats.records.records import cell_text
from noiseperf.formats.records.span_entries import LABEL_KEYS, Sentence, unreported

WORD_KEYS = ("text", "word", "mention", "span", "name", "entity_text", "value", "entity")


def keys_of(entry: Any) -> tuple[Any, Any] | None:
    """Where an entry has its words and its type."""
    if isinstance(entry, list):
        return (0, 1) if len(entry) == 2 and all(type(each) is str for each in entry) else None
    present = [key for key in entry if type(entry[key]) is str] if type(entry) is dict else []
    words = next((key for key in WORD_KEYS if key in present), None)
    label = next((key for key in LABEL_KEYS if key in present and key != words), None)
    return (words, label) if words and label else None


@dataclass(frozen=True)
class Mentions:
    """Words that are listed once name every place where they stand; else the places in turn."""

    model: Any  # an entry of the file, to write others like

    def read(self, sentence: Sentence, entries: list[Any], note: Note, place: str) -> list[Span]:
        labels: dict[str, list[str]] = {}
        for entry in entries:
            if not (keys := keys_of(entry)):
                raise InputError(f"{place}: {str(entry)[:80]} is no entity; give its text and type")
            if cell_text(entry[keys[1]]) not in ("", "O"):
                labels.setdefault(entry[keys[0]], []).append(cell_text(entry[keys[1]]))
        spans: list[Span] = []
        for words in sorted(labels, key=len, reverse=True):  # Rome, but not in Bank of Rome
            places = _places(sentence, words)
            if not places:
                note("an entity's words are not in its text; dropped")
            free = [(a, b) for a, b in places if not any(a < s.end and s.start < b for s in spans)]
            for turn, (start, end) in enumerate(free or places[:1]):
                spans.append(Span(start, end, labels[words][min(turn, len(labels[words]) - 1)]))
        return disjoint(spans, len(sentence.bounds), note)

    def rewritten(self, sentence: Sentence, entries: list[Any], change: Change) -> list[Any]:
        text, bounds = sentence
        spare = [(entry, keys) for entry in entries if (keys := keys_of(entry))]
        lost = [entry for entry, keys in spare if not _places(sentence, entry[keys[0]])]
        new = []
        for span in change.new:
            same = (p for p in spare if (span.start, span.end) in _places(sentence, p[0][p[1][0]]))
            if found := next(same, None):
                spare.remove(found)
                entry, (_, label) = found[0].copy(), found[1]
            else:
                words, label = keys_of(self.model) or (0, 1)
                entry = (
                    ["", ""] if words == 0 else {k: "" for k in self.model if k in (words, label)}
                )
                entry[words] = text[bounds[span.start][0] : bounds[span.end - 1][1]]
            entry[label] = span.label
            new.append(entry)
        if self.read(sentence, new, unreported, "") != change.new:
            message = "entities without offsets cannot tell a text's repeated words apart"
            warn(f"{message}, so some are labelled twice")
        return new + lost


def _places(sentence: Sentence, words: str) -> list[tuple[int, int]]:
    """The runs of tokens that spell these words: in this letter case or, failing that, in any."""
    tokens, wanted = tokens_at(*sentence), "".join(tokens_at(words, token_bounds(words)))
    for fold in (str, str.casefold):
        folded, target, found = [fold(token) for token in tokens], fold(wanted), []
        for start in range(len(tokens) if target else 0):
            end, done = start, 0
            while end < len(tokens) and done < len(target) and target.startswith(folded[end], done):
                end, done = end + 1, done + len(folded[end])
            if done == len(target):
                found.append((start, end))
        if found:
            return found
    return []
