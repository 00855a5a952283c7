"""The loaders and their checks, on files in the publishers' layouts."""

import functools
import gzip
import threading
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from digenic_db._builders.errors import BuildError
from digenic_db._builders.load import LOADERS, load_source
from digenic_db._builders.source_file import CATALOGUE_PATH
from digenic_db._builders.sources import Source, locate_sources, read_catalogue
from digenic_db._builders.tables import load_tables, run_script

import digenic_db
from digenic_db import data
from digenic_db._io import open_connection
from digenic_db._storage import find_reference_files
from tests import synthetic_release
from tests.builders import synthetic_sources
from tests.builders.synthetic_sources import ENSEMBL, ENTREZ, SYMBOLS, format_table

UNIPROT_HEADER = "Entry\tGene Names (primary)\tInterPro\tPfam"
STREAM_ERROR = "\n\nError encountered when streaming data. Please try again later.\n"


def connect_to_genes(hgnc):
    connection = open_connection()
    connection.register("hgnc", hgnc)
    run_script(connection, "genes.sql")
    return connection


@pytest.fixture
def load_text(tmp_path):
    """Load `content` as the source `name`, with the loader's checks other than its row count."""

    def load(name, content, hgnc=None, min_rows=None, suffix=".txt"):
        path = tmp_path / f"{name}{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        connection = connect_to_genes(synthetic_release.build_hgnc_table(SYMBOLS) if hgnc is None else hgnc)
        loader = replace(LOADERS[name], min_rows=2)
        load_source(connection, loader, Source(name, path, min_rows=min_rows), tmp_path / "table.parquet")
        return pd.read_parquet(tmp_path / "table.parquet")

    return load


def test_reactome_keeps_human_genes_only(load_text):
    hgnc = synthetic_release.build_hgnc_table(
        ["CD46", "CXCL8", "PBRM1", "PNP", "PRKN", "RAB11A", "TAT", "XK"]
    ).set_index("symbol")
    hgnc.loc[["CD46", "CXCL8", "PNP", "XK"], "prev_symbol"] = ["MCP", "IL8", "NP", "NA"]
    hgnc.loc["PBRM1", "alias_symbol"] = "PB1"
    pathways = [
        ["influenza", "R-HSA-1", "NA", "NP", "PB1", "RAB11A"],
        ["neuraminidase", "R-HSA-2", "NA", "RAB11A"],
        ["other viruses", "R-HSA-3", "MCP", "UL97", "tat", "PARK2"],
        ["human", "R-HSA-4", "IL8", "XK", "TAT"],
        ["mouse", "R-MMU-1", "XK"],
    ]
    table = load_text("reactome_pathways", format_table(pathways), hgnc.reset_index(), min_rows=1)
    assert table.groupby("term")["gene"].agg(list).to_dict() == {
        "R-HSA-1": ["RAB11A"],
        "R-HSA-2": ["RAB11A"],
        "R-HSA-3": ["PRKN"],
        "R-HSA-4": ["CXCL8", "TAT", "XK"],
    }


def test_gene2pubmed_may_list_other_species_and_unnamed_loci(load_text):
    human_rows = [(9606, ENTREZ[gene], 1) for gene in SYMBOLS]
    other_rows = [(species, 900_000 + index, 2) for species in (9, 9606, 10090) for index in range(5000)]
    header = "#tax_id\tGeneID\tPubMed_ID"
    assert load_text("gene2pubmed", format_table(other_rows + human_rows, header))["gene"].tolist() == SYMBOLS
    with pytest.raises(BuildError, match="covers 50% of the scored genes"):
        load_text("gene2pubmed", format_table(other_rows + human_rows[::2], header))


def test_an_incomplete_uniprot_stream_is_refused(load_text):
    rows = [("P1", gene, "IPR000001;", "PF00001;PF00002;") for gene in SYMBOLS]
    assert len(load_text("domains", format_table(rows, UNIPROT_HEADER))) == 3 * len(SYMBOLS)
    with pytest.raises(BuildError, match=r"incomplete.*Error encountered"):
        load_text("domains", format_table(rows, UNIPROT_HEADER) + STREAM_ERROR)
    with pytest.raises(BuildError, match="covers 50%"):
        load_text("domains", format_table(rows[:60], UNIPROT_HEADER))


def test_a_block_gzipped_file_is_read_whole(load_text):
    lines = format_table(
        [(ENSEMBL[gene], 1, "NA", 300) for gene in SYMBOLS], "gene_id\tpLI\tpRec\tcds_length"
    )
    content = b"".join(gzip.compress(line.encode()) for line in lines.splitlines(keepends=True))
    assert load_text("gnomad", content, suffix=".txt.bgz")["gene"].tolist() == SYMBOLS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("reactome_fi", "<html>Moved</html>\n", "no header with the columns Gene1"),
        ("huri", "ENSMUSG1\tENSMUSG2\n" * 9, "0% of the ids"),
        ("huri", "ENSG00000000001\tENSG00000000002\n", "gave 1 rows"),
        ("humannet", "1001\t1002\tstrong\n", "Cannot load humannet"),
        ("go", "[Term]\nname: no id\n", "not an OBO file"),
    ],
)
def test_a_wrong_file_is_refused(load_text, name, content, message):
    with pytest.raises(digenic_db.DigenicError, match=message):
        load_text(name, content)


def test_a_truncated_or_altered_file_stops_the_build(plan, tmp_path):
    directory = synthetic_sources.write_sources(tmp_path)
    [path] = directory.glob("string_physical.txt.gz")
    path.write_bytes(path.read_bytes()[:-300])
    entries = locate_sources([directory])
    with pytest.raises(digenic_db.DigenicError, match="string_physical"):
        load_tables(entries, plan.cache_directory)
    entries["hgnc"]["sha256"] = "0" * 64
    with pytest.raises(BuildError, match="Checksum mismatch"):
        load_tables(entries, plan.cache_directory)


def test_missing_sources_are_named_and_not_downloaded(tmp_path):
    with pytest.raises(BuildError, match=r"lack hgnc \(hgnc_complete_set"):
        load_tables(locate_sources([tmp_path]), tmp_path / "cache")


def test_downloads_are_revalidated_and_a_bad_one_is_not_cached(plan, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    entries = locate_sources(plan.source_directories)
    expected_digest = load_tables(entries, plan.cache_directory)["domains"].sha256
    content = synthetic_sources.create_contents()["domains"]
    statuses = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, code, *_):
            statuses.append(code)

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        entries["domains"] = {"url": f"http://127.0.0.1:{server.server_port}/domains.tsv", "min_rows": 2}
        (tmp_path / "domains.tsv").write_text(content + STREAM_ERROR)
        with pytest.raises(BuildError, match="incomplete"):
            load_tables(entries, plan.cache_directory)
        assert not list(plan.cache_directory.rglob("domains.tsv"))
        (tmp_path / "domains.tsv").write_text(content)
        for _ in range(2):
            assert load_tables(entries, plan.cache_directory)["domains"].sha256 == expected_digest
        server.shutdown()
    assert statuses == [200, 200, 304]


def test_every_source_has_an_official_url():
    catalogue = read_catalogue(CATALOGUE_PATH)
    assert set(catalogue) == {loader.source_name or name for name, loader in LOADERS.items()}
    assert all(entry["url"].startswith("https://") and entry["licence"] for entry in catalogue.values())


def test_genes_that_make_a_protein_are_scored_and_nested_ones_share_a_locus():
    constituent = "complex locus constituent"
    genes = pd.DataFrame(
        [
            ("IGHM", "immunoglobulin gene", "immunoglobulin heavy constant mu", "P1", 1, 10),
            ("IGHV1-2", "immunoglobulin gene", "immunoglobulin heavy variable 1-2", "P2", 20, 30),
            ("NESTED", "gene with protein product", "in an intron of UGT1A6", "P3", 150, 160),
            ("PCDHB1", constituent, "in tandem", "P4", 300, 320),
            ("PCDHB2", constituent, "in tandem", "P5", 319, 340),
            ("UGT1A1", constituent, "shares exons", "P6", 180, 200),
            ("UGT1A2P", constituent, "a pseudogene", "", 170, 171),
            ("UGT1A6", constituent, "shares exons", "P7", 100, 200),
        ],
        columns=["symbol", "locus_type", "name", "uniprot_ids", "start", "end"],
    )
    hgnc = synthetic_release.build_hgnc_table(genes["symbol"].tolist())
    hgnc.update(genes)
    connection = connect_to_genes(hgnc)
    for name in ("gencode_grch38", "gencode_grch37"):
        connection.register(
            name, genes.assign(gene=genes["symbol"], chromosome="2")[["gene", "chromosome", "start", "end"]]
        )
    run_script(connection, "gene_table.sql")
    assert dict(connection.sql("SELECT symbol, locus FROM gene_table").fetchall()) == {
        **dict.fromkeys(["IGHM", "NESTED", "PCDHB1", "PCDHB2"]),
        **dict.fromkeys(["UGT1A1", "UGT1A6"], "UGT1A"),
    }
    kinds = dict(connection.sql("SELECT key, kind FROM gene_names").fetchall())
    assert [kinds[name] for name in ("IGHV1-2", "UGT1A2P", "XIST")] == ["unscored", "unscored", "non-coding"]


def test_data_install_indexes_the_published_pairs(tmp_path, monkeypatch):
    monkeypatch.setenv("DIGENIC_DB_HOME", str(tmp_path / "home"))
    files = {
        "Combination.tsv": "OLIDA ID\tDiseases\tOligogenic Effect\tFINALmeta\tReferences\n"
        "OLI1\tBBS\tUnknown\t2\t1234567\n",
        "GeneCombination.tsv": "Genes\tOligogenic variant combinations\nBBS6; BBS2\tOLI1\n",
        "olida_reference.tsv": "Pubmed Id\tTitle\tYear\n1234567\tA title\t2001\n",
        "DIDAcom_FV.txt": "GeneA\tGeneB\nBBS2\tMKKS\n",
        "Manualcom_FV.txt": "GeneA\tGeneB\nGJB6\tGJB2\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    data.install(directories=tmp_path, only="known_pairs")
    [path] = find_reference_files("known_pairs", "known_pairs.parquet")
    pairs = pd.read_parquet(path)
    assert pairs.iloc[:, :3].to_numpy().tolist() == [
        ["BBS2", "MKKS", "DIDA; OLIDA"],
        ["GJB2", "GJB6", "DIEP"],
    ]
    assert pairs.loc[0, ["confidence", "year", "pmids"]].tolist() == [2, 2001, "1234567"]
