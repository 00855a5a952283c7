import io
from itertools import combinations

import networkx as nx
import pandas as pd
import pytest

from digenic_db import InputError
from digenic_db.network import Network, write_network
from tests import synthetic_release

CLUSTERED = [gene for cluster in synthetic_release.CLUSTERS for gene in cluster]
SCORES = pd.DataFrame(
    synthetic_release.build_score_matrix() / 10_000, synthetic_release.SYMBOLS, synthetic_release.SYMBOLS
)


def get_edge_scores(graph):
    return {frozenset((a, b)): data["score"] for a, b, data in graph.edges(data=True)}


def compute_naive_edges(genes, threshold):
    return {
        frozenset(pair): SCORES.at[pair] for pair in combinations(genes, 2) if SCORES.at[pair] >= threshold
    }


@pytest.mark.parametrize("threshold", [0, 0.2, 0.5, 0.95, 1])
def test_holds_the_pairs_from_the_threshold(db, threshold):
    graph = db.network([*CLUSTERED, "TTN"], threshold=threshold)
    assert get_edge_scores(graph) == compute_naive_edges([*CLUSTERED, "TTN"], threshold)
    assert dict(graph.nodes(data="degree")) == dict(graph.degree)
    assert "TTN" in graph


def test_grows_from_seeds(db):
    def add_best_partners(genes):
        return {p for gene in genes for p in SCORES[gene][SCORES[gene] >= 0.5].nlargest(2).index} | set(genes)

    graph = db.network(["park2"], grow=2, top=2)
    assert set(graph) == add_best_partners(add_best_partners(["PRKN"]))
    assert [gene for gene, seed in graph.nodes(data="seed") if seed] == ["PRKN"]


def test_communities_are_the_clusters(db):
    graph = db.network(CLUSTERED)
    communities = nx.utils.groups(dict(graph.nodes(data="community"))).values()
    assert sorted(map(sorted, communities)) == sorted(map(sorted, synthetic_release.CLUSTERS))


@pytest.mark.parametrize(
    "graph", [nx.les_miserables_graph(), nx.planted_partition_graph(8, 40, 0.3, 0.03, 1)]
)
def test_communities_are_as_modular_as_networkx_finds(graph):
    nodes = Network.from_networkx(graph, "weight").add_node_statistics().nodes
    actual = nx.utils.groups(dict(zip(graph, nodes["community"], strict=True))).values()
    expected = nx.community.louvain_communities(graph, seed=0)
    assert nx.community.modularity(graph, actual) > 0.97 * nx.community.modularity(graph, expected)


def test_the_centre_of_a_star_is_its_only_hub():
    nodes = Network.from_networkx(nx.star_graph(12)).add_node_statistics().nodes
    assert nodes["gene"][nodes["hub"]].tolist() == ["0"]


def test_command_writes_every_format(cli, tmp_path):
    (tmp_path / "genes.txt").write_text("\n".join(CLUSTERED))
    names = ["n.graphml", "n.sif", "n.tsv", "n.png", "n.svg"]
    cli(
        "network",
        "genes.txt",
        "TTN",
        "--threshold",
        0.9,
        "--nodes",
        "g.csv",
        *(f"-o{n}" for n in names),
        cwd=tmp_path,
    )
    expected = compute_naive_edges(CLUSTERED, 0.9)
    assert get_edge_scores(nx.read_graphml(tmp_path / "n.graphml")) == expected
    *edge_lines, isolated = [line.split("\t") for line in (tmp_path / "n.sif").read_text().splitlines()]
    assert ({frozenset(line[::2]) for line in edge_lines}, isolated) == (set(expected), ["TTN"])
    assert pd.read_csv(tmp_path / "n.tsv", sep="\t")["score"].tolist() == sorted(expected.values())[::-1]
    assert pd.read_csv(tmp_path / "g.csv")["degree"].sum() == 2 * len(expected)
    assert (tmp_path / "n.png").read_bytes().startswith(b"\x89PNG")
    assert ">CEP290<" in (tmp_path / "n.svg").read_text()


def test_any_graph_keeps_its_attributes(tmp_path):
    graph = nx.DiGraph()
    graph.add_node('a<&"', kind="<b>", count=3)
    graph.add_edge('a<&"', "b", z=-2.5, sure=True)
    graph.add_edge("b", "c", z=1e-30)
    write_network(graph, tmp_path / "g.graphml", weight="z")
    restored = nx.read_graphml(tmp_path / "g.graphml")
    assert restored.is_directed() and list(restored.edges(data=True)) == list(graph.edges(data=True))
    assert restored.nodes['a<&"'].items() >= {"kind": "<b>", "count": 3}.items()


@pytest.mark.parametrize("graph", [nx.Graph(), nx.empty_graph(2)])
@pytest.mark.parametrize("suffix", ["graphml", "sif", "tsv", "svg", "html"])
def test_graphs_without_edges_are_written(tmp_path, graph, suffix):
    write_network(graph, tmp_path / f"g.{suffix}")
    assert (tmp_path / f"g.{suffix}").exists()


def test_a_dense_picture_is_cut_and_says_so(db, tmp_path, caplog):
    graph = db.network(synthetic_release.SYMBOLS, threshold=0)
    write_network(graph, tmp_path / "dense.svg")
    assert "strongest 600 of 1,770" in caplog.text
    assert "strongest 600 of 1,770" in (tmp_path / "dense.svg").read_text()
    cut = Network.from_networkx(graph).select_strongest(10, 100)
    assert len(cut.nodes) <= 10
    assert cut.edges["score"].tolist() == sorted(get_edge_scores(graph).values())[::-1][: len(cut.edges)]


def test_bad_requests_are_refused(db, cli, tmp_path):
    with pytest.raises(InputError, match="Name some genes"):
        db.network(grow=1)
    assert "graphml" in cli("network", "BBS1", "-o", tmp_path / "n.jpg", ok=False).stderr
    assert "does not exist" in cli("network", "absent.txt", "BBS1", ok=False).stderr
    piped = pd.read_csv(io.StringIO(cli("network").stdout), sep="\t")
    assert len(piped) == len(compute_naive_edges(synthetic_release.SYMBOLS, 0.5))
