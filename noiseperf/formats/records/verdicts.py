"""What an annotation tool says of a record: that nobody labelled it, or turned it down."""

from noiseperf.formats.records.records import Record, Records, cell_text, is_rejected

DONE_NAMES = ("annotation_id", "is_confirmed", "confirmed", "annotation_approver")
NOT_DONE = ("", "false", "nan")
SURPRISING = 0.01  # the chance of so many records in a row having no entity


class Verdicts:
    def __init__(self, records: Records, reviewed: bool) -> None:
        self.records = records
        # A field says nothing if no record has it set.
        self.marks = [n for n in records.named(DONE_NAMES) if any(map(_done, records.values(n)))]
        self.replaced = _replaced(records) if reviewed else set()
        self.may_object = bool(self.replaced) or "answer" in records.fields

    def against(self, record: Record, index: int) -> str | None:
        """Why the record is no item."""
        if is_rejected(record):
            return "not accepted in the annotation tool"
        return "a later annotation of the task is read" if index in self.replaced else None

    def unreached(self, record: Record) -> bool:
        """Whether its having no entity means only that nobody has annotated it."""
        return bool(self.marks) and not any(_done(record.get(name)) for name in self.marks)

    @property
    def are_silent(self) -> bool:
        """Whether nothing tells the records that somebody annotated."""
        return not self.marks and "answer" not in self.records.fields

    def unreached_end(self, labelled: list[bool]) -> int:
        """How many of the last records have no entity, if that is too many for chance.

        Doccano exports the rows that nobody has reached just as those with no entity.
        """
        if not self.are_silent or not any(labelled):
            return 0
        run = labelled[::-1].index(True)
        chance = ((labelled.count(False) - run + 1) / (len(labelled) - run + 2)) ** run
        return run if run > 2 and chance < SURPRISING else 0


def is_binary(record: Record) -> bool:
    """Prodigy's ner.teach asks about one span, so its answer says nothing of the other tokens."""
    spans = record.get("spans")
    if "answer" not in record or not isinstance(spans, list) or len(spans) > 1:
        return False
    scored = any(isinstance(span, dict) and {"score", "input_hash"} <= set(span) for span in spans)
    view = record.get("_view_id")
    return bool(record.get("_is_binary")) or view == "ner" or (view is None and scored)


def _done(value: object) -> bool:
    return cell_text(value).lower() not in NOT_DONE


def _replaced(records: Records) -> set[int]:
    """JSON-MIN has a row for each annotation of a task. They are numbered as they are made."""
    if not {"id", "annotation_id", "annotator"} <= set(records.fields):
        return set()
    keys = [(cell_text(r.get("id")), cell_text(r.get("annotation_id"))) for r in records.iterate()]
    order = sorted(range(len(keys)), key=lambda index: keys[index][1].zfill(20))
    return set(order) - set({keys[index][0]: index for index in order}.values())
