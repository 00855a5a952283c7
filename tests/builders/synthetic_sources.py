"""Synthetic source files in their publishers' layouts. Genes fall into modules, which hold the digenic pairs."""

import gzip
import random
import zipfile
from itertools import combinations

from digenic_db._builders.load.labels import TEST_SETS
from digenic_db._builders.sources import get_source_file

from tests import synthetic_release

MODULE_COUNT, MODULE_SIZE = 12, 10
SYMBOLS = sorted(
    [
        *synthetic_release.SYMBOLS,
        *(f"MORE{n}" for n in range(MODULE_COUNT * MODULE_SIZE - len(synthetic_release.SYMBOLS))),
    ]
)
MODULE = {gene: index % MODULE_COUNT for index, gene in enumerate(SYMBOLS)}
WITHIN_MODULE_PAIRS = [(a, b) for a, b in combinations(SYMBOLS, 2) if MODULE[a] == MODULE[b]]
PUBLISHED, MANUAL, DUAL = WITHIN_MODULE_PAIRS[::6], WITHIN_MODULE_PAIRS[::60], WITHIN_MODULE_PAIRS[6]
CROSS_MODULE_PAIRS = [(a, b) for a, b in combinations(SYMBOLS, 2) if MODULE[a] != MODULE[b]][::50]
ENTREZ = {gene: 1001 + index for index, gene in enumerate(SYMBOLS)}
ENSEMBL = {gene: f"ENSG{index + 1:011}" for index, gene in enumerate(SYMBOLS)}
PROTEIN = {gene: f"9606.ENSP{index + 1:011}" for index, gene in enumerate(SYMBOLS)}
REPORTING_PAPER = 30_000_000


def format_table(rows, header="", separator="\t"):
    return (header + "\n" if header else "") + "".join(separator.join(map(str, row)) + "\n" for row in rows)


def format_obo(prefix, roots):
    """Under each root, a branch for each module with three leaves."""
    stanzas = ["format-version: 1.2\n"]
    for root_index, (root, namespace) in enumerate(roots.items()):
        terms = [(root, None)]
        for module in range(MODULE_COUNT):
            branch = f"{prefix}:{root_index + 1}{module:02}0000"
            terms += [
                (branch, root),
                *((get_leaf_term(prefix, module, n, root_index), branch) for n in range(3)),
            ]
        for term, parent in terms:
            link = f"is_a: {parent} ! parent\n" if parent else ""
            stanzas.append(f"[Term]\nid: {term}\nname: term {term}\nnamespace: {namespace}\n{link}")
    stanzas.append(
        f"[Term]\nid: {prefix}:9999999\nis_obsolete: true\nreplaced_by: {get_leaf_term(prefix, 0, 0)}\n"
    )
    return "\n".join(stanzas)


def get_leaf_term(prefix, module, n, root=0):
    return f"{prefix}:{root + 1}{module:02}000{n + 1}"


def create_contents():
    rng = random.Random(1)

    def sample_covered_genes():
        return [gene for gene in SYMBOLS if rng.random() < 0.85]

    def sample_module(gene):
        return MODULE[gene] if rng.random() < 0.8 else rng.randrange(MODULE_COUNT)

    def sample_edges(ids, *weights):
        covered = set(sample_covered_genes())
        pairs = [
            (a, b)
            for a, b in combinations(SYMBOLS, 2)
            if {a, b} <= covered and rng.random() < (0.4 if MODULE[a] == MODULE[b] else 0.01)
        ]
        return [(ids[a], ids[b], *(weight() for weight in weights)) for a, b in pairs]

    def sample_numbers(count):
        return [round(rng.random(), 3) for _ in range(count)]

    def format_string_links():
        rows = sample_edges(PROTEIN, lambda: rng.randrange(600, 1000))
        return format_table(rows + [(b, a, s) for a, b, s in rows], "protein1 protein2 combined_score", " ")

    def format_gencode(shift):
        rows = [
            (
                f"chr{row.chromosome}",
                "X",
                kind,
                row.start,
                row.end - (kind == "exon"),
                ".",
                "+",
                ".",
                attributes,
            )
            for row in synthetic_release.build_position_table(SYMBOLS, shift).itertuples()
            for attributes in [f'gene_id "{ENSEMBL[row.gene]}.3"; gene_name "{row.gene}";']
            for kind in ("gene", "exon")
        ]
        return "##format: gtf\n" + format_table(rows)

    symbol_ids = {gene: gene for gene in SYMBOLS}
    aspects = ("biological_process", "molecular_function", "cellular_component")
    biogrid = [(1, a, b, "physical", 9606, 9606) for a, b, *_ in sample_edges(ENTREZ)]
    biogrid += [(2, 1001, 1002, "physical", 9606, 10090), (3, 1001, 1002, "genetic", 9606, 9606)]
    annotated = sample_covered_genes()[::2]
    reports = list(enumerate([*PUBLISHED, ("BBS1", "BBS2", "TTN")], start=1))
    return {
        "hgnc": synthetic_release.build_hgnc_table(SYMBOLS).to_csv(sep="\t", index=False),
        "gencode_grch38": format_gencode(0),
        "gencode_grch37": format_gencode(1000),
        "string_info": format_table(
            [
                (PROTEIN[g], g, 100, f"Protein of kind{sample_module(g)} and sort{rng.randrange(9)}")
                for g in SYMBOLS
            ],
            "#string_protein_id\tpreferred_name\tprotein_size\tannotation",
        ),
        "string_links": format_string_links(),
        "string_physical": format_string_links(),
        "biogrid": format_table(
            biogrid,
            "#BioGRID Interaction ID\tEntrez Gene Interactor A\tEntrez Gene Interactor B\t"
            "Experimental System Type\tOrganism ID Interactor A\tOrganism ID Interactor B",
        ),
        "huri": format_table(sample_edges(ENSEMBL)),
        "humannet": format_table(sample_edges(ENTREZ, lambda: 1 + 4 * rng.random())),
        "reactome_fi": format_table(
            sample_edges(symbol_ids, str, str, lambda: 1), "Gene1\tGene2\tAnnotation\tDirection\tScore"
        ),
        "reactome_pathways": format_table(
            [f"pathway {m}", f"R-HSA-{m}", *(g for g in SYMBOLS if sample_module(g) == m)]
            for m in range(MODULE_COUNT)
        ),
        "go": format_obo("GO", dict(zip(("GO:0008150", "GO:0003674", "GO:0005575"), aspects, strict=True))),
        "hpo": format_obo("HP", {"HP:0000118": "phenotype", "HP:0000005": "inheritance"}),
        "disease_ontology": format_obo("DOID", {"DOID:4": "disease"}),
        "go_annotations": "!gaf-version: 2.2\n"
        + format_table(
            (
                "UniProtKB",
                "P1",
                g,
                qualifier,
                get_leaf_term("GO", sample_module(g), rng.randrange(3), root),
                *"." * 12,
            )
            for g in sample_covered_genes()
            for root in range(3)
            for qualifier in ("enables", "NOT|enables")
        ),
        "hpo_genes": format_table(
            [
                (
                    ENTREZ[g],
                    g,
                    get_leaf_term("HP", m, rng.randrange(3), root),
                    "name",
                    frequency,
                    f"OMIM:{m}{n}",
                )
                for g in annotated
                for m, n in [(MODULE[g], 0), (sample_module(g), rng.randrange(3))]
                for root, frequency in [(0, "-"), (0, "2/3"), (1, "-")]
            ]
            + [(ENTREZ[g], g, "HP:9999999", "absent", "0/7", "OMIM:1") for g in SYMBOLS],
            "ncbi_gene_id\tgene_symbol\thpo_id\thpo_name\tfrequency\tdisease_id",
        ),
        "diseases": format_table(
            (g, g, get_leaf_term("DOID", sample_module(g), rng.randrange(3)), "d", "s", "C", 5)
            for g in annotated
        ),
        "mgi": format_table(
            (g, ENTREZ[g], g, f"MGI:{ENTREZ[g]}", f"MP:{sample_module(g)}, MP:{sample_module(g)}", "")
            for g in SYMBOLS[:-3]
        ),
        "mouse_genotypes": format_table(
            (genotype, "alleles", "C57BL/6J", term, paper, separator.join(f"MGI:{ENTREZ[g]}" for g in genes))
            for genotype, term, paper, separator, genes in [
                ("Bbs2<a>/Bbs2<a>,Bbs1<b>/Bbs1<+>", "MP:0001261", 111, ",", ["BBS2", "BBS1"]),
                ("Bbs2<a>/Bbs2<a>,Bbs1<b>/Bbs1<+>", "MP:0001326", "112|113", ",", ["BBS2", "BBS1"]),
                ("Gjb2<a>/Gjb2<+>,Gjb6<b>/Gjb6<+>", "MP:0002169", 114, "|", ["GJB2", "GJB6"]),
                ("Gjb2<a>/Gjb2<a>,Gjb6<tm1(cre)>/Gjb6<+>", "MP:0001261", 115, "|", ["GJB2", "GJB6"]),
                ("Bbs1<b>/Bbs1<b>", "MP:0001261", 116, "|", ["BBS1"]),
                ("three loci", "MP:0001261", 117, "|", ["BBS1", "BBS2", "GJB2"]),
            ]
        ),
        "mouse_terms": format_table(
            [("MP:0001261", "obese", "text"), ("MP:0001326", "retinal degeneration", "text")]
        ),
        "domains": format_table(
            [("P1", g, f"IPR{sample_module(g)};", f"PF{rng.randrange(40)};") for g in sample_covered_genes()],
            "Entry\tGene Names (primary)\tInterPro\tPfam",
        ),
        "gene2pubmed": format_table(
            [
                (9606, ENTREZ[g], 100 * sample_module(g) + rng.randrange(12))
                for g in sample_covered_genes()
                for _ in range(4)
            ]
            + [(9606, ENTREZ[g], REPORTING_PAPER + 1) for g in PUBLISHED[0]]
            + [(9606, 900_000 + index, 5) for index in range(2000)]  # Regions that HGNC does not name.
            + [(10090, ENTREZ[g], 77777) for g in SYMBOLS[:3]],
            "#tax_id\tGeneID\tPubMed_ID",
        ),
        "gnomad": format_table(
            [(ENSEMBL[g], *sample_numbers(2), rng.randrange(300, 9000)) for g in sample_covered_genes()],
            "gene_id\tpLI\tpRec\tcds_length",
        ),
        "gene_scores": format_table(
            [(g, *sample_numbers(3), rng.choice([0, 5, "NA"])) for g in sample_covered_genes()],
            "gene_name\tRVIS_percentile\tslr_dnds\tGDI\tgene_age",
        ),
        "haploinsufficiency": format_table(
            [("chr1", 1, 2, f"{g}|1|1%", *sample_numbers(1)) for g in sample_covered_genes()], "track name=x"
        ),
        "essential_mouse": format_table([g] for g in SYMBOLS[::5]),
        "essential_cells": format_table([g] for g in SYMBOLS[::9]),
        "gtex": "#1.2\n100\t12\n"
        + format_table(
            [
                (
                    ENSEMBL[g] + ".1",
                    g,
                    *(n + 9 * (t == sample_module(g)) for t, n in enumerate(sample_numbers(12))),
                )
                for g in sample_covered_genes()
            ],
            "Name\tDescription\t" + "\t".join(f"Tissue - {t}" for t in range(12)),
        ),
        "paxdb": "#name: whole\n#\n"
        + format_table(
            [(g, PROTEIN[g], *sample_numbers(1)) for g in sample_covered_genes()],
            "#gene_name\tstring_external_id\tabundance",
        ),
        "dida": format_table(PUBLISHED[:20], "GeneA\tGeneB"),
        "olida_combinations": format_table(
            [
                (
                    f"OLI{n}",
                    "A disease",
                    "Dual Molecular Diagnosis" if genes == DUAL else "Unknown",
                    n % 3,
                    paper,
                )
                for n, genes in reports
                for paper in [REPORTING_PAPER + n % 20]
            ],
            '"OLIDA ID"\t"Diseases"\t"Oligogenic Effect"\t"FINALmeta"\t"References"',
        ),
        "olida_genes": format_table(
            [("; ".join(genes), f"OLI{n}") for n, genes in reports],
            '"Genes"\t"Oligogenic variant combinations"',
        ),
        "olida_references": format_table(
            [(REPORTING_PAPER + n, "A title", 2010 + n) for n in range(20)], '"Pubmed Id"\t"Title"\t"Year"'
        ),
    }


def write_sources(directory, **replacements):
    """Write the files, plain, gzipped or zipped, with their sources.toml and a directory of test sets."""
    (directory / "test_sets").mkdir(parents=True, exist_ok=True)
    entries = []
    for index, (name, text) in enumerate((create_contents() | replacements).items()):
        path = directory / (
            name + (".zip" if name in ("biogrid", "reactome_fi") else (".txt", ".txt.gz")[index % 2])
        )
        if path.suffix == ".zip":
            with zipfile.ZipFile(path, "w") as archive:
                if name == "biogrid":
                    archive.writestr(zipfile.ZipInfo("BIOGRID-ORGANISM-Mus_musculus.tab3.txt"), "other")
                archive.writestr(zipfile.ZipInfo("BIOGRID-ORGANISM-Homo_sapiens.tab3.txt"), text)
        else:
            path.write_bytes(gzip.compress(text.encode(), mtime=0) if path.suffix == ".gz" else text.encode())
        entries.append(f'[{name}]\nfile = "{path.name}"\nversion = "1"\nlicence = "invented"\nmin_rows = 2\n')
    (directory / "sources.toml").write_text("\n".join(entries))
    for name in TEST_SETS:
        (directory / "test_sets" / get_source_file(name).patterns[0]).write_text(
            format_table(MANUAL if name == "test_manual" else CROSS_MODULE_PAIRS, "GeneA\tGeneB")
        )
    return directory
