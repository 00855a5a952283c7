import shutil
import subprocess
from itertools import combinations

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digenic_db import InputError, __version__
from digenic_db.prefilter import map_snps, prefilter, selection

GENES = ["BBS1", "BBS2", "BBS4", "GJB2", "GJB6", "TTN"]


def format_vcf(snps, chromosome_1_length):
    header = f"##fileformat=VCFv4.2\n##contig=<ID=chr1,length={chromosome_1_length}>\n"
    header += "".join(f"##contig=<ID=chr{number}>\n" for number in range(2, 23))
    records = [f"chr{chrom}\t{position}\t.\tA\tC\t.\t.\t.\n" for _, chrom, position in snps.to_numpy()]
    return header + "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n" + "".join(records)


def list_gene_pairs(selected):
    return selected.gene_pairs()[["gene_a", "gene_b"]].to_numpy().tolist()


@given(st.lists(st.sets(st.sampled_from(GENES), min_size=1, max_size=3), min_size=1, max_size=12))
def test_selects_each_snp_pair_once_as_a_plain_reference_does(db, build_snps, genes_by_snp):
    scores = pd.DataFrame(db.score_matrix(GENES), GENES, GENES)
    snps = build_snps(*[("TTN", 0)] * (len(genes_by_snp) + 1))
    rows = [(f"s{index}", gene) for index, genes in enumerate(genes_by_snp) for gene in genes]
    links_by_pair = {
        (i, j): [(a, b) for a in genes_by_snp[i] for b in genes_by_snp[j] if scores.at[a, b] >= 0.9]
        for i, j in combinations(range(len(genes_by_snp)), 2)
    }
    expected = {
        pair: max(scores.at[genes] for genes in links) for pair, links in links_by_pair.items() if links
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "BLOCK_GROUPS", 2)
        patch.setattr(selection, "BATCH_PAIRS", 7)
        selected = prefilter(db, snps, threshold=0.9, gene_map=pd.DataFrame(rows, columns=["snp", "gene"]))
        assert selected.tests == len(expected)
        assert sorted(
            pair for batch in selected.index_pairs() for pair in zip(*batch, strict=True)
        ) == sorted(expected)
        snp_pairs = selected.snp_pairs().frame().to_numpy()
    assert {tuple(sorted((int(row[0][1:]), int(row[1][1:])))): row[4] for row in snp_pairs} == expected
    gene_pairs = {tuple(sorted(genes)) for links in links_by_pair.values() for genes in links}
    assert set(map(tuple, list_gene_pairs(selected))) == gene_pairs


def test_windows_and_builds(db, build_snps):
    snps = build_snps(*[("BBS1", offset) for offset in (-11, -1, 0, 50_000, 50_010, 50_011, 1_000_000)])
    assert map_snps(db, snps, build="hg38")["index"].tolist() == [2, 3]
    assert map_snps(db, snps, build="GRCh38", window=10)["index"].tolist() == [1, 2, 3, 4]
    assert map_snps(db, snps, build="hg19")["index"].tolist() == [6]
    assert prefilter(db, snps.assign(chromosome="Un"), build="hg19").tests == 0


@given(
    st.lists(
        st.tuples(st.sampled_from(["1", "2", "20", "21"]), st.integers(1, 45_000_000)), min_size=1, max_size=8
    )
)
def test_nearest_is_the_gene_at_the_smallest_distance(db, sites):
    snps = pd.DataFrame(
        [(f"s{index}", *site) for index, site in enumerate(sites)], columns=["snp", "chromosome", "position"]
    )
    actual = map_snps(db, snps, build="GRCh38", nearest=True).set_index("index")["gene_id"]
    for index, (chromosome, position) in enumerate(sites):
        genes = db.genes[db.genes["chromosome_grch38"] == chromosome]
        distances = (genes["start_grch38"] - position).clip(0) + (position - genes["end_grch38"]).clip(0)
        assert distances[actual[index]] == distances.min() if len(genes) else index not in actual


@given(st.integers(1, 30), st.integers(1, 12))
def test_a_cap_keeps_evenly_spaced_snps(db, build_snps, snp_count, max_count):
    snps = build_snps(*[("BBS1", offset) for offset in range(snp_count)], ("BBS2", 0))
    selected = prefilter(db, snps, build="GRCh38", max_snps_per_gene=max_count)
    assert selected.tests == min(snp_count, max_count)
    spacings = selected.snp_genes.query("gene == 'BBS1'")["index"].diff().dropna()
    assert spacings.empty or spacings.max() - spacings.min() <= 1


@given(st.integers(4, 30))
def test_max_tests_keeps_the_best_gene_pairs_that_fit(db, build_snps, max_tests):
    snps = build_snps(*[(gene, offset) for gene in GENES for offset in (0, 1)])
    all_pairs = list_gene_pairs(prefilter(db, snps, build="GRCh38"))
    selected = prefilter(db, snps, build="GRCh38", max_tests=max_tests)
    assert list_gene_pairs(selected) == all_pairs[: max_tests // 4]
    assert selected.tests == 4 * len(list_gene_pairs(selected))


def test_gene_lists_and_regions_narrow_the_pairs(db, build_snps, tmp_path):
    snps = build_snps(*[(gene, 10) for gene in GENES])
    options = {"build": "GRCh38", "threshold": 0.9}
    assert sorted(list_gene_pairs(prefilter(db, snps, genes="bbs1", **options))) == [
        ["BBS1", "BBS2"],
        ["BBS1", "BBS4"],
    ]
    assert list_gene_pairs(prefilter(db, snps, genes=["BBS1", "BBS4"], both=True, **options)) == [
        ["BBS1", "BBS4"]
    ]
    _, chromosome, position = snps.iloc[0]
    (tmp_path / "after.bed").write_text(f"chr{chromosome}\t{position}\t{position + 5}\n")
    assert prefilter(db, snps, exclude_regions=tmp_path / "after.bed", **options).tests == 4
    assert (
        prefilter(db, snps, exclude_regions=[f"chr{chromosome}:{position}-{position:,}"], **options).tests
        == 2
    )
    with pytest.raises(InputError, match="must be MHC"):
        prefilter(db, snps, exclude_regions="centromere", **options)


def test_the_mhc_is_excluded_by_name(db):
    snps = pd.DataFrame(
        {"snp": ["a", "b", "c"], "chromosome": "6", "position": [26_000_000, 31_000_000, 40_000_000]}
    )
    options = {"gene_map": snps[["snp"]].assign(gene=GENES[:3]), "build": "GRCh38"}
    assert list_gene_pairs(prefilter(db, snps, exclude_regions="mhc", **options)) == [["BBS1", "BBS4"]]
    assert prefilter(db, snps, exclude_regions="xMHC", **options).tests == 0


def test_the_summary_reports_dropped_snps_and_dominant_genes(db, build_snps):
    symbols = db.genes["symbol"].tolist()
    snps = build_snps(*[(gene, offset) for gene in symbols for offset in (0, -5)], *[("BBS1", 1)] * 9)
    selected = prefilter(db, snps, build="GRCh38")
    text, pairs = selected.summary(), selected.snp_pairs().frame()
    top_genes = text.splitlines()[1].removesuffix(".").partition("of them: ")[2].split(", ")
    assert (top_genes[0], len(top_genes)) == ("BBS1", 10)
    assert f"take {pairs[['gene_a', 'gene_b']].isin(top_genes).any(axis=1).mean():.0%}" in text
    assert f"{len(symbols) / len(snps):.0%} are dropped" in text


def test_a_missing_gene_in_a_map_is_no_gene(db, build_snps, caplog):
    gene_map = pd.DataFrame({"snp": ["s0", "s1", "s2", "s3"], "gene": ["BBS1", "NA", None, "NaN"]})
    assert map_snps(db, build_snps(*[("TTN", 0)] * 4), gene_map=gene_map)["gene"].tolist() == ["BBS1"]
    assert not caplog.text


def test_never_guesses_a_build(db, build_snps, tmp_path):
    snps = build_snps(("BBS1", 5), ("BBS2", 5))
    with pytest.raises(InputError, match="`build`"):
        prefilter(db, snps)
    with pytest.raises(InputError, match="past the end"):
        prefilter(db, snps.assign(position=249_000_000), build="GRCh38")
    (tmp_path / "a.vcf").write_text(format_vcf(snps, 248956422))
    assert prefilter(db, tmp_path / "a.vcf").tests == 1
    with pytest.raises(InputError, match="GRCh38"):
        prefilter(db, tmp_path / "a.vcf", build="GRCh37")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("##source=x\n#CHROM\tPOS\tREF\tALT\tID\tINFO\n", "{1}\t{2}\tA\tG\t{0}\tnote=two words\n"),
        ("", "{1} {0} 0 {2} G A\n"),
        ("", "{1} {0} {2} G A\n"),
    ],
)
def test_a_pvar_is_read_by_its_header_or_as_a_bim(db, build_snps, tmp_path, header, row):
    snps = build_snps(("BBS1", 5), ("BBS2", 5))
    (tmp_path / "a.pvar").write_text(header + "".join(row.format(*fields) for fields in snps.to_numpy()))
    assert map_snps(db, tmp_path / "a", build="GRCh38").equals(map_snps(db, snps, build="GRCh38"))


@pytest.mark.needs("cyvcf2")
@pytest.mark.skipif(not shutil.which("bcftools"), reason="needs bcftools")
def test_reads_bcf(db, build_snps, tmp_path):
    (tmp_path / "a.vcf").write_text(format_vcf(build_snps(("BBS1", 5), ("BBS2", 5)), 248956422))
    subprocess.run(["bcftools", "view", "-Ob", "-o", "a.bcf", "a.vcf"], cwd=tmp_path, check=True)
    assert map_snps(db, tmp_path / "a.bcf").equals(map_snps(db, tmp_path / "a.vcf"))


def test_the_command_reports_and_logs_the_tests_saved(cli, db, build_snps, tmp_path):
    snps = build_snps(("BBS1", 1), ("BBS1", 2), ("BBS2", 1), ("BBS2", -5), ("TTN", -5))
    (tmp_path / "a.bim").write_text(
        "".join("{1} {0} 0 {2} A C\n".format(*fields) for fields in snps.to_numpy())
    )
    process = cli("prefilter", "a", "--build", "38", "-o", "pairs.tsv", cwd=tmp_path)
    assert (tmp_path / "pairs.tsv").read_text().splitlines()[1:] == [
        f"BBS1\tBBS2\t{db.score('BBS1', 'BBS2')}\t2\t1"
    ]
    assert "8 tests saved" in process.stderr and "0.025 instead of 0.005" in process.stderr
    log_text = (tmp_path / "pairs.tsv.log").read_text()
    assert all(text in log_text for text in (__version__, db.release.name, "threshold: 0.5", "8 tests saved"))
    assert (
        "both an input and an output" in cli("prefilter", "a", "-o", "a.bim", ok=False, cwd=tmp_path).stderr
    )
