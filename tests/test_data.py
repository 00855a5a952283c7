"""Installing reference data, and narrowing pairs by biology with it."""

import functools
import http.server
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from digenic_db._builders.reference import installation, validity

import digenic_db
from digenic_db import InputError, ReleaseError, data
from digenic_db._storage import find_reference_files
from digenic_db.errors import MissingDataError

SOURCES = {
    "clingen-gene-validity.csv": """"CLINGEN GENE DISEASE VALIDITY CURATIONS","","","",""
"FILE CREATED: 2020-01-31","","","",""
"GENE ID (HGNC)","DISEASE LABEL","DISEASE ID (MONDO)","MOI","CLASSIFICATION"
"+++","+++","+++","+++","+++"
"HGNC:4284","genetic hearing loss","MONDO:1","AR","Definitive"
"HGNC:11998","genetic hearing loss","MONDO:1","AD","Refuted"
""",
    "doid.obo": "[Term]\nid: DOID:1\nname: hearing loss\n\n[Term]\nid: DOID:2\nname: Usher syndrome\nis_a: DOID:1\n",
    "human_disease_knowledge_filtered.tsv": "P1\tMYO7A\tDOID:2\tUsher syndrome\nP2\tCDH23\tDOID:2\tUsher syndrome\n",
    "hp.obo": "[Term]\nid: HP:0000001\nname: Hand anomaly\n\n[Term]\nid: HP:0000002\nname: Polydactyly\n"
    'synonym: "Extra digits" EXACT []\nis_a: HP:0000001\n',
    "genes_to_phenotype.txt": "ncbi_gene_id\thpo_id\tfrequency\tdisease_id\n582\tHP:0000002\t-\tOMIM:1\n"
    "583\tHP:0000002\t0/9\tOMIM:2\n585\tHP:0000001\t1/2\tOMIM:3\n",
    "ReactomePathways.gmt": "Mitophagy\tR-HSA-1\tPINK1\tPARK2\nInfluenza\tR-HSA-2\tRAB11A\tNP\tPB1\tgag\n",
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DIGENIC_DB_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sources")
    for name, text in SOURCES.items():
        (directory / name).write_text(text)
    return directory


def list_installed():
    table = data.list_data()
    return table.loc[table["status"] == "installed", "name"].tolist()


def test_pairs_are_narrowed_by_disease_phenotype_and_pathway(sources):
    db = digenic_db.open()
    with pytest.raises(MissingDataError, match="data install"):
        db.query(disease="hearing loss")
    data.install(directories=sources)
    for criteria, expected in (
        ({"disease": "Hearing-Loss"}, {"GJB2", "MYO7A", "CDH23"}),
        ({"disease": "doid:2, MIM:1"}, {"MYO7A", "CDH23", "BBS1"}),
        ({"hpo": "extra digits"}, {"BBS1"}),
        ({"hpo": "HP:0000001"}, {"BBS1", "BBS4"}),
        ({"hpo": "hand anomaly", "disease": "OMIM:3"}, {"BBS4"}),
        ({"pathway": ["mitophagy", "R-HSA-2"]}, {"PINK1", "PRKN", "RAB11A"}),
    ):
        assert db.select_genes(**criteria) == expected
    with pytest.raises(InputError, match="Similar names: Usher syndrome"):
        db.select_genes(disease="Usher's")
    usher_pairs = db.query("score >= 0.99", disease="usher syndrome")
    assert usher_pairs.equals(db.query("score >= 0.99 AND gene_a IN ('MYO7A', 'CDH23')"))
    assert len(db.query(disease="usher syndrome", both=True)) == 1
    assert set(db.partners("GJB2", disease="usher syndrome")["partner"]) == {"MYO7A", "CDH23"}
    assert set(db.network(disease="hearing loss")) == {"GJB2", "MYO7A", "CDH23"}


def test_data_is_listed_packed_and_installed_elsewhere(cli, sources, tmp_path, monkeypatch):
    cli("data", "install", "--from", sources, "--only", "validity", "--only", "pathways")
    table = data.list_data().set_index("name")
    assert table.loc["validity", ["status", "version"]].tolist() == ["installed", "2020-01-31"]
    assert (table.loc["validity", "age_days"] > 2000, table.loc["clinvar", "status"]) == (True, "absent")
    checksum = data.pack(tmp_path / "r.zip")
    data.remove("pathways")
    assert list_installed() == ["validity"]
    monkeypatch.setenv("DIGENIC_DB_HOME", str(tmp_path / "offline"))
    data.install(tmp_path / "r.zip", sha256=checksum)
    assert list_installed() == ["pathways", "validity"]


def test_damage_is_found_and_installing_again_repairs_it(sources):
    data.install(directories=sources, only="validity")
    [path] = find_reference_files("validity", "validity.parquet")
    path.write_bytes(path.read_bytes()[::-1])
    with pytest.raises(ReleaseError, match="data install"):
        data.verify()
    data.install(directories=sources, only="validity")
    assert data.verify() == 1


def test_a_failed_or_killed_install_changes_nothing(sources, tmp_path):
    data.install(directories=sources, only="validity")
    (tmp_path / "ReactomePathways.gmt").write_text("not a pathway\n")
    with pytest.raises(InputError, match="nothing was installed"):
        data.install(directories=tmp_path, only="pathways")
    script = (
        "import os, sys; from digenic_db import data; from digenic_db._builders.reference import installation\n"
        "installation.save_manifest = lambda *_: os.kill(os.getpid(), 9)\n"
        "data.install(directories=sys.argv[1], only='pathways')"
    )
    assert subprocess.run([sys.executable, "-c", script, sources]).returncode == -9
    assert (list_installed(), data.verify()) == (["validity"], 1)


def test_a_dataset_is_downloaded(sources, home, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=sources)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        source = replace(
            validity.CLINGEN, url=f"http://127.0.0.1:{server.server_port}/clingen-gene-validity.csv"
        )
        monkeypatch.setattr(
            installation, "list_datasets", lambda: [replace(validity.DATASETS[0], sources=(source,))]
        )
        assert data.install() == ["validity"]
        server.shutdown()
    assert not (home / "downloads").exists()


def test_a_predicate_can_use_the_published_pairs(shared):
    db = digenic_db.open()
    with pytest.raises(MissingDataError, match="data install"):
        db.query("NOT known")
    data.install(directories=shared / "sources", only="known_pairs")
    assert db.query("known", among="GJB2,GJB6,TTN").iloc[:, :2].to_numpy().tolist() == [["GJB2", "GJB6"]]
    assert len(db.query("NOT known", among="GJB2,GJB6,TTN")) == 2
