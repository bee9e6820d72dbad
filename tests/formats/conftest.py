import json

import pytest


@pytest.fixture
def file(tmp_path):
    """Write text, bytes or a list of JSON Lines records, and give the path."""

    def write(content, name="corpus.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def entities():
    """A split's entities as (text, type)."""
    return lambda split: [
        (" ".join(split.tokens[start:end]), split.labels[kind])
        for start, end, kind in split.spans()
    ]
