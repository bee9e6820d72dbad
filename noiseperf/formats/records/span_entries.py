"""A record's list of entities, given by offsets or by their words: reading it, and changing it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from noiseperf.errors import InputError, warn
from noiseperf.formats.changes import Change
from noiseperf.formats.offsets import (
    PLAIN,
    Bounds,
    Counting,
    Note,
    Span,
    at_their_words,
    counting_of,
    disjoint,
    on_tokens,
    places_of,
    tokens_at,
    unreported,
)
from noiseperf.formats.records.paths import patch_at, value_at
from noiseperf.formats.records.records import cell_text, is_rejected, label_like
from noiseperf.formats.tables import column_key
from noiseperf.formats.tags import is_tag

# The names of an entry's keys, the likeliest first.
EDGE = r"(char_)?({})(_(offset|char|pos|position|index|idx))?"
STARTS, ENDS = (EDGE.format("start|begin"), "from|offset"), (EDGE.format("end|stop"), "to")
BOTH_EDGES = r"(char_)?(span|offsets?|position|range|indices)"
LABELS = (
    *("labels", "label", "type", "entity_group", "entity_type", "tag", "category", "class"),
    *(r".*_(label|type|class)|ner|kind", "entity"),
)
QUOTES = ("text", r"mention|quote|surface|span|.*_text")  # the very words
NAMES = ("word", "name", "value", "entity")  # perhaps those, or a piece or a canonical form of them
VERDICTS = (r"is_(an_)?entity|(is_)?valid|is_correct",)
NO_TYPE = re.compile(
    r"[\W_]*(o|none|null|nan|n/a|no[nt]?[ _-]?(an[ _-])?entity)[\W_]*", re.IGNORECASE
)


class Sentence(NamedTuple):
    text: str
    bounds: Bounds


def sentence_of(text: Any, tokens: Any, cut: Callable[[str], Bounds]) -> Sentence | None:
    """With the record's own tokens where it has some that fit, as Prodigy's do."""
    if isinstance(text, list) and text:
        words = [
            word if isinstance(word, str) and word else cell_text(word) or " " for word in text
        ]
        stops = accumulate(len(word) + 1 for word in words)
        bounds = [(stop - 1 - len(word), stop - 1) for word, stop in zip(words, stops, strict=True)]
        return Sentence(" ".join(words), bounds)
    if not isinstance(text, str) or not text.strip():
        return None
    bounds, position = [], 0
    for token in tokens if isinstance(tokens, list) else []:
        word = token.get("text") if isinstance(token, dict) else token
        if not isinstance(word, str) or not word or (start := text.find(word, position)) < 0:
            return Sentence(text, cut(text))
        position = start + len(word)
        bounds.append((start, position))
    return Sentence(text, bounds or cut(text))


class Keys(NamedTuple):
    """The paths at which an entry has each of these; empty for what it lacks."""

    start: str = ""
    end: str = ""
    length: str = ""
    label: str = ""
    quote: str = ""
    name: str = ""
    verdict: str = ""


PLACED_LIST, WORDED_LIST = Keys("0", "1", label="2"), Keys(label="1", quote="0")


def keys_of(entry: Any) -> Keys:
    """An entry may be a list too: of a start, an end and a label, or of words and a label."""
    if isinstance(entry, list):
        worded = len(entry) == 2 and type(entry[0]) is type(entry[1]) is str
        return PLACED_LIST if len(entry) == 3 else WORDED_LIST if worded else Keys()
    shape = []
    for key, value in entry.items() if isinstance(entry, dict) else ():
        if isinstance(value, dict):
            shape += [(f"{key}.{name}", int) for name, x in value.items() if type(x) is int]
        elif value is not None or key in LABELS:
            shape.append((key, type(value)))
    return _keys(tuple(shape))


@lru_cache(maxsize=1024)
def _keys(shape: tuple[tuple[str, type], ...]) -> Keys:
    names = {
        path: re.sub(r"(?<=[a-z])(?=[A-Z])", "_", path.rpartition(".")[2]) for path, _ in shape
    }

    def first(patterns: tuple[str, ...], kinds: tuple[type, ...], other_than: str = "") -> str:
        paths = [path for path, kind in shape if kind in kinds and path != other_than]
        found = (x for each in patterns for x in paths if re.fullmatch(each, column_key(names[x])))
        return next(found, "")

    start, end, length = (first(each, (int, float, str)) for each in (STARTS, ENDS, ("length",)))
    if not start and (both := first((BOTH_EDGES,), (list,))):
        start, end = f"{both}.0", f"{both}.1"
    label = first(LABELS, (str, list, int, float)) or first(LABELS, (type(None),))
    quote, name = first(QUOTES, (str,)), first(NAMES, (str,), other_than=label)
    return Keys(start, end, length, label, quote, name, first(VERDICTS, (bool, str, int)))


def has_offsets(entry: Any) -> bool:
    keys = keys_of(entry)
    placed = (keys.start and (keys.end or keys.length)) or (
        type(entry) is dict and "token_start" in entry
    )
    return bool(placed and keys.label)


def words_of(entry: Any) -> str:
    keys = keys_of(entry)
    path = keys.label and (keys.quote or keys.name)
    return value_at(entry, path) if path else ""


def label_of(entry: Any, note: Note) -> str:
    """Empty if the entry says that it is no entity."""
    keys = keys_of(entry)
    labels = value_at(entry, keys.label)
    labels = labels if isinstance(labels, list) else [labels]
    if not keys.label or any(isinstance(label, list | dict) for label in labels):
        raise ValueError
    if len(labels) > 1:
        note("a span has several labels; the first is read")
    label = cell_text(labels[0]) if labels else ""
    denied = keys.verdict and cell_text(entry[keys.verdict]).lower() in ("false", "no", "0")
    if (
        denied
        or not label
        or NO_TYPE.fullmatch(label)
        or (type(entry) is dict and is_rejected(entry))
    ):
        note("a span that was rejected, or has no label; dropped")
        return ""
    return label


@dataclass(frozen=True)
class Offsets:
    """Entries with a start and an end. One that has none is found by its words."""

    model: Any  # an entry of the file, to write others like
    counting: Counting = PLAIN
    past_end: int | None = None  # if tokens are counted: 1 if an end is exclusive, 0 if not
    tagged: bool = False  # entries are pieces of entities, labelled B-PER, I-PER

    def read(self, sentence: Sentence, entries: list[Any], note: Note, place: str) -> list[Span]:
        spans, _ = self._on_tokens(sentence, entries, note, place)
        found = [span for span in spans if span]
        return disjoint(
            list(set(found)) if self.are_pieces(entries) else found, len(sentence.bounds), note
        )

    def rewritten(self, sentence: Sentence, entries: list[Any], change: Change) -> list[Any]:
        """An entry stays, with all that it holds, unless the change does away with its span."""
        spans, counting = self._on_tokens(sentence, entries, unreported, "")
        were = {(span.start, span.end): span for span in change.old}
        wanted = {(span.start, span.end): span for span in change.new}
        kept: list[tuple[Span | None, Any]] = []
        for entry, span in zip(entries, spans, strict=True):
            if span and self.are_pieces(entries):
                if span in change.new:
                    wanted.pop((span.start, span.end), None)
                    kept.append((span, entry))
            elif span and (new := wanted.pop((span.start, span.end), None)):
                same = new in (span, were.get((span.start, span.end)))
                kept.append((new, entry if same else _relabelled(entry, new.label)))
            elif span is None or change.hides(span):
                kept.append((span, entry))
        numbers = [each.get("id") for each in entries if isinstance(each, dict)]
        free = max((number + 1 for number in numbers if isinstance(number, int)), default=0)
        for number, new in enumerate(wanted.values(), free):
            after = (i for i, (span, _) in enumerate(kept) if span and span.start > new.start)
            kept.insert(next(after, len(kept)), (new, self._entry(sentence, new, counting, number)))
        return [entry for _, entry in kept]

    def given(self, entry: Any, sentence: Sentence, note: Note, place: str) -> Span | None:
        """An entry in characters, as the file counts them. None if it labels nothing."""
        (text, bounds), keys = sentence, keys_of(entry)
        try:
            if not (label := label_of(entry, note)):
                return None
            words = words_of(entry)
            if not has_offsets(entry):
                if not words:
                    raise ValueError
                if not places_of(words, text):
                    note("an entity's words are not in its text; dropped")
                    return None
                return Span(-1, -1, label, words)
            if not keys.start:  # Prodigy's token_end is inclusive
                start, end = _characters(bounds, entry["token_start"], entry["token_end"])
            else:
                start = int(value_at(entry, keys.start))
                end = (
                    int(value_at(entry, keys.end)) if keys.end else start + int(entry[keys.length])
                )
            if keys.start and self.past_end is not None:
                return Span(*_characters(bounds, start, end - self.past_end), label)
        except (ValueError, TypeError, LookupError, OverflowError):
            raise InputError(
                f"{place}: {str(entry)[:80]} is no span of this text; "
                "give it a start, an end and a label"
            ) from None
        if (
            keys.name and not keys.quote and words != text[start:end]
        ):  # a name only settles offsets that are off
            clean = 0 <= start < end <= len(text) and all(_is_edge(text, at) for at in (start, end))
            trimmed = clean and text[start:end] == text[start:end].strip()
            words = words if not trimmed and places_of(words, text) else ""
        return Span(start, end, label, words or None)

    def in_characters(
        self, sentence: Sentence, entries: list[Any], note: Note, place: str
    ) -> tuple[list[Span | None], Counting]:
        """Each entry in code points, and how its characters were counted."""
        each = [self.given(entry, sentence, note, place) for entry in entries]
        given = [span for span in each if span]
        counting = counting_of(given, *sentence, self.counting)
        spans = counting.converted(given, sentence.text)
        for old, new in zip(given, spans, strict=True):
            if old is not new and old != new:
                note(f"offsets counted {counting.how}; converted")
        found = iter(at_their_words(spans, sentence.text, note, place))
        return [span and next(found) for span in each], counting

    def _on_tokens(
        self, sentence: Sentence, entries: list[Any], note: Note, place: str
    ) -> tuple[list[Span | None], Counting]:
        each, counting = self.in_characters(sentence, entries, note, place)
        pieces, spans = self.are_pieces(entries), [span for span in each if span]
        found = iter(
            on_tokens(spans, sentence.bounds, unreported if pieces else note) if spans else []
        )
        each = [span and next(found) for span in each]
        return self._joined(each) if pieces else each, counting

    def are_pieces(self, entries: list[Any]) -> bool:
        return self.tagged or any(
            type(x) is dict and str(x.get("word"))[:2] == "##" for x in entries
        )

    def _joined(self, pieces: list[Span | None]) -> list[Span | None]:
        """The entity of each piece. A word has the label of its first piece."""
        entities: list[Span] = []
        owners: dict[Span, int] = {}
        for piece in sorted(filter(None, pieces), key=lambda piece: piece.start):
            prefix, label = piece.label[0], piece.label[2:]
            prefix, label = (
                (prefix, label) if self.tagged and is_tag(piece.label) else ("B", piece.label)
            )
            last = entities[-1] if entities else Span(-1, -1, "")
            goes_on = prefix in "IMEL" and (last.end, last.label) == (piece.start, label)
            if piece.start < last.end or goes_on:
                entities[-1] = replace(last, end=max(last.end, piece.end))
            else:
                entities.append(replace(piece, label=label))
            owners[piece] = len(entities) - 1
        return [piece and entities[owners[piece]] for piece in pieces]

    def _entry(self, sentence: Sentence, span: Span, counting: Counting, number: int) -> Any:
        (text, bounds), model, keys = sentence, self.model, keys_of(self.model)
        first, stop = bounds[span.start][0], bounds[span.end - 1][1]
        if self.past_end is None:
            offsets, (early, late) = counting.offsets(text), counting.shifts
            start, end = offsets[first] - early, offsets[stop] - late
        else:
            start, end = span.start, span.end - 1 + self.past_end
        label = label_like(value_at(model, keys.label), "B-" * self.tagged + span.label)
        if isinstance(model, list):
            return [start, end, label]
        known = {
            "id": number if isinstance(model.get("id"), int) else f"s{start}e{end}",
            **{"token_start": span.start, "token_end": span.end - 1},
            **{keys.start: start, keys.end: end, keys.length: end - start, keys.verdict: True},
            **{keys.name: text[first:stop], keys.quote: text[first:stop], keys.label: label},
        }
        entry = {
            key: each for key, each in model.items() if key in {x.partition(".")[0] for x in known}
        }
        for path, value in known.items():
            entry |= patch_at(entry, path, value) if value_at(entry, path) is not None else {}
        return entry


@dataclass(frozen=True)
class Mentions:
    """Entities given by their words alone, as LLMs list them.

    Words that are listed once name every place where they stand; else the places in turn.
    """

    model: Any  # an entry of the file, to write others like

    def read(self, sentence: Sentence, entries: list[Any], note: Note, place: str) -> list[Span]:
        labels: dict[str, list[str]] = {}
        for entry in entries:
            try:
                if not words_of(entry):
                    raise ValueError
                if label := label_of(entry, note):
                    labels.setdefault(words_of(entry), []).append(label)
            except ValueError:
                problem = f"{place}: {str(entry)[:80]} is no entity"
                raise InputError(f"{problem}; give its text and type") from None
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
        (text, bounds), keys = sentence, keys_of(self.model)
        spare = [x for x in entries if label_of(x, unreported) and _places(sentence, words_of(x))]
        unread, new = [entry for entry in entries if entry not in spare], []
        for span in change.new:
            same = (x for x in spare if (span.start, span.end) in _places(sentence, words_of(x)))
            words = text[bounds[span.start][0] : bounds[span.end - 1][1]]
            if entry := next(same, None):
                spare.remove(entry)
            elif isinstance(self.model, list):
                entry = [words, ""]
            else:
                known = {
                    keys.verdict: True,
                    keys.quote or keys.name: words,
                    keys.label: self.model[keys.label],
                }
                entry = {key: known[key] for key in self.model if key in known}
            new.append(_relabelled(entry, span.label))
        if self.read(sentence, new, unreported, "") != change.new:
            message = "entities without offsets cannot tell a text's repeated words apart"
            warn(f"{message}, so some are labelled twice")
        return new + unread

    def in_characters(
        self, sentence: Sentence, entries: list[Any], note: Note, place: str
    ) -> tuple[list[Span | None], Counting]:
        """The first place of each entry's words, be it within other words."""
        named = (entry for entry in entries if words_of(entry))
        return [
            Span(*at, "") for x in named for at in places_of(words_of(x), sentence.text)[:1]
        ], PLAIN


def _places(sentence: Sentence, words: str) -> list[tuple[int, int]]:
    """The runs of tokens that spell these words: in this letter case or, failing that, in any."""
    tokens, wanted = tokens_at(*sentence), "".join(words.split())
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


def _is_edge(text: str, at: int) -> bool:
    return at in (0, len(text)) or not text[at - 1 : at + 1].isalnum()


def _characters(bounds: Bounds, first: int, last: int) -> tuple[int, int]:
    if not 0 <= first <= last:
        raise ValueError
    return bounds[first][0], bounds[last][1]


def _relabelled(entry: Any, label: str) -> Any:
    if isinstance(entry, list):
        return [*entry[:-1], label_like(entry[-1], label)]
    key = keys_of(entry).label
    return entry | {key: label_like(entry[key], label)}
