"""Input past a stated limit gets a clear refusal."""

import pandas as pd
import pytest

from digenic_db import InputError
from digenic_db._storage import EXAMPLES
from digenic_db.prefilter import prefilter

SNPS = pd.DataFrame({"snp": ["a", "b", "c"], "chromosome": "1", "position": 1_000_000})


@pytest.mark.parametrize(
    ("limit", "snps"),
    [
        ("_variants.vcf.reader.MAX_HEADER_LINES", EXAMPLES / "trio.vcf"),
        ("_io.table_layout.MAX_ROWS", EXAMPLES / "trio.vcf"),
        ("_genomics.plink.MAX_BYTES", EXAMPLES / "array.bim"),
        ("_query.gene_positions.MAX_SITE_GENES", SNPS),
    ],
)
def test_past_a_limit(db, monkeypatch, limit, snps):
    assert prefilter(db, snps, build="GRCh38", window=10_000_000).all_tests
    monkeypatch.setattr(f"digenic_db.{limit}", 2)
    with pytest.raises(InputError, match="limit"):
        prefilter(db, snps, build="GRCh38", window=10_000_000)
