"""Options of the commands that read corpora. Their names are those of `load_corpus`."""

import click

from noiseperf.cli.options import together

reading_options = together(
    click.option("--label-column", metavar="COLUMN", help="Its name, or its number from 1."),
    click.option("--text-column", metavar="COLUMN", help="The column of the texts or tokens."),
    click.option("--label-names", metavar="O,B-PER,...", help="What labels 0, 1, ... stand for."),
    click.option("--strict", is_flag=True, help="Drop entities whose tags are ill-formed."),
    click.option(
        "--encoding", metavar="NAME", help="Of text files, such as latin-1. [default: UTF-8]"
    ),
)

corpus_options = together(
    click.option("--dev", metavar="FILE", help="A dev file with clean labels."),
    click.option("--test", metavar="FILE", help="A test file with clean labels."),
    reading_options,
    click.option("--corpora", metavar="FOLDER", help="Take known corpora from here: no download."),
)
