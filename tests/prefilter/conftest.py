import pandas as pd
import pytest


@pytest.fixture(scope="session")
def build_snps(db):
    """Build a SNP table from (gene, offset from its start on GRCh38). The SNPs are s0, s1 and so on."""
    genes = db.genes.set_index("symbol")

    def build_table(*sites):
        rows = [
            (f"s{index}", genes.at[gene, "chromosome_grch38"], genes.at[gene, "start_grch38"] + offset)
            for index, (gene, offset) in enumerate(sites)
        ]
        return pd.DataFrame(rows, columns=["snp", "chromosome", "position"])

    return build_table
