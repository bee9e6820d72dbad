"""Is reading linear? Time and memory for CoNLL-2003 train and for 50 copies of it, by format."""

import csv
import io
import json
import resource
import subprocess
import sys
import time

from noiseperf.formats.reading import read_file
from noiseperf.formats.tags import encode
from noiseperf.store.files import shipped

COPIES = 50
SMALL_RUNS = 3
FORMATS = ("columns", "jsonl", "parquet", "spans", "csv")


def token_records(split):
    tags = encode(split)
    bounds = zip(split.offsets, split.offsets[1:], strict=False)
    return [{"tokens": split.tokens[a:b], "ner_tags": tags[a:b]} for a, b in bounds]


def span_record(record):
    spans, start = [], 0
    for token, tag in zip(record["tokens"], record["ner_tags"], strict=True):
        if tag[0] == "B":
            spans.append([start, start, tag[2:]])
        if tag != "O":
            spans[-1][1] = start + len(token)
        start += len(token) + 1
    return {"text": " ".join(record["tokens"]), "label": spans}


def write(form, source, records, copies, path):
    if form == "parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        return pq.write_table(pa.concat_tables([pa.Table.from_pylist(records)] * copies), path)
    header, body = "", io.StringIO()
    if form == "columns":
        body.write(source.read_text(encoding="utf-8"))
    elif form == "csv":
        header = "text,label\n"
        csv.writer(body).writerows((" ".join(r["tokens"]), len(r["tokens"]) % 4) for r in records)
    else:
        rows = map(span_record, records) if form == "spans" else records
        body.writelines(json.dumps(row) + "\n" for row in rows)
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines([header, *[body.getvalue()] * copies])
    return None


def measure_here(path):
    import pyarrow.parquet  # noqa: F401  (importing is not reading)

    start = time.process_time()
    split = read_file(path).split
    seconds = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux gives kB
    print(json.dumps([seconds, megabytes, len(split)]))


def measure(path):
    """In a fresh process."""
    return json.loads(subprocess.check_output([sys.executable, "-m", __name__, path]))


def reading(options):
    quick, path = options.quick, options.work / "corpus"
    source = shipped("sample/dev.conll") if quick else options.corpora / "conll2003/train.txt"
    records = token_records(read_file(source).split)
    copies, runs, formats = (2, 1, FORMATS[:1]) if quick else (COPIES, SMALL_RUNS, FORMATS)
    print(f"| Format | 1×, s | {copies}×, s | Ratio | Peak at {copies}×, MB |")
    print("|---|---|---|---|---|")
    for form in formats:
        write(form, source, records, 1, path)
        small = sorted(measure(path)[0] for _ in range(runs))[runs // 2]
        write(form, source, records, copies, path)
        large, megabytes, size = measure(path)
        assert size == copies * len(records)
        print(f"| {form} | {small:.2f} | {large:.1f} | {large / small:.0f} | {megabytes:.0f} |")


if __name__ == "__main__":
    measure_here(sys.argv[1])
