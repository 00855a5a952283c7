"""Input past a stated limit gets a clear refusal."""

import pytest

from digenic_db import InputError
from digenic_db._variants import read_variants
from tests._variants.inputs import format_record, write_vcf


@pytest.mark.parametrize(
    "limit",
    [
        "_variants.vcf.reader.MAX_HEADER_LINES",
        "_io.files.MAX_LINE_BYTES",
        "_variants.reading.callset_builder.MAX_ALLELES",
        "_variants.reading.callset_builder.MAX_FAMILY_SAMPLES",
    ],
)
def test_input_past_a_limit_is_refused(db, tmp_path, monkeypatch, limit):
    path = write_vcf(tmp_path, [format_record(gene, "0/1", "0/0") for gene in ("BBS1", "BBS2")], "ab")
    families = {"a": "F", "b": "F"}
    assert len(read_variants(db, path, families=families).alleles) == 2
    monkeypatch.setattr(f"digenic_db.{limit}", 1)
    with pytest.raises(InputError, match="limit"):
        read_variants(db, path, families=families)
