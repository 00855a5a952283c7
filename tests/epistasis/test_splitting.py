"""One result, however the work is screened, split, distributed or interrupted."""

import hashlib
import os
import signal
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from benchmarks.scan_data import build_genotypes, build_trait_table, draw_calls
from digenic_db import InputError
from digenic_db.epistasis import read_genotypes, scan, search, selection
from digenic_db.epistasis.statistics.base import Statistic, build_pair_records
from digenic_db.epistasis.statistics.knn_mutual_information import KnnMutualInformation
from digenic_db.epistasis.statistics.linear import Linear
from digenic_db.epistasis.statistics.score_screen import ScoreScreen

SCANS = {
    "mixed": {"pheno_name": "level", "covar_names": ["site"]},
    "boost": {"pheno_name": "status", "test": "boost"},
    "logistic": {"pheno_name": "status", "covar_names": ["site"], "test": "logistic"},
    "linear": {"pheno_name": "level", "covar_names": ["site"], "test": "linear"},
    "classes": {"pheno_name": "status", "covar_names": ["site"], "test": "midesp", "exhaustive": True},
    "neighbours": {"pheno_name": "level", "test": "midesp", "anchors": ["snp1", "snp99", "snp150"]},
}


@pytest.fixture(scope="module")
def run_scan():
    """Scan genotypes that are hard to screen: rare alleles, linkage, duplicates and strong main effects."""
    rng = np.random.default_rng(3)
    calls = np.vstack([draw_calls(rng, 140, 330, 0, 0.02), draw_calls(rng, 60, 330, 0.05, 0.02)])
    calls[20:40] = np.where(rng.random((20, 330)) < 0.8, calls[:20], calls[20:40])
    calls[10:20] = calls[:10]
    level = calls[:3].sum(axis=0) + rng.exponential(size=330)
    table = build_trait_table(level=level, status=1 + (level > 3), site=rng.integers(1, 3, 330))
    return lambda name, **options: scan(build_genotypes(calls), pheno=table, **SCANS[name], **options)


@pytest.fixture
def small_blocks(monkeypatch):
    for statistic in (Statistic, Linear, KnnMutualInformation, ScoreScreen):
        monkeypatch.setattr(statistic, "tile_shape", (7, 33))
        monkeypatch.setattr(statistic, "tiles_per_block", 2)


@contextmanager
def call_after_blocks(block_count, action):
    @contextmanager
    def track_progress(_label, _total):
        steps = []
        yield lambda pair_count: (steps.append(pair_count), len(steps) == block_count and action())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "track_progress", track_progress)
        yield


def interrupt_scan(run_scan, name, block_count, checkpoint):
    # A test run that a shell started in the background ignores SIGINT.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with (
            call_after_blocks(block_count, lambda: signal.raise_signal(signal.SIGINT)),
            pytest.raises(KeyboardInterrupt),
        ):
            run_scan(name, checkpoint=checkpoint)
    finally:
        signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.parametrize("name", SCANS)
def test_screening_and_splitting_change_nothing(run_scan, name, request):
    all_pairs = run_scan(name, keep=100, threads=1).pairs
    tolerance = {"rtol": 1e-9} if name == "mixed" else {"check_exact": True}
    if "p_value" in all_pairs:
        for max_p in (0.3, 0.004):
            assert_frame_equal(
                run_scan(name, max_p=max_p).pairs, all_pairs[all_pairs["p_value"] <= max_p], **tolerance
            )
    request.getfixturevalue("small_blocks")
    top = 40 if name == "mixed" else 150  # Its screen may pass over a weak pair that rests on a few samples.
    assert_frame_equal(run_scan(name, top=top, threads=3).pairs, all_pairs[:top], **tolerance)


@given(
    st.lists(st.sampled_from([np.nan, 0, 1, 2, 3.5]), min_size=1, max_size=60),
    st.integers(1, 20),
    st.randoms(),
)
def test_selection_ignores_the_order_of_arrival(scores, top, rng):
    pairs = build_pair_records(np.arange(len(scores)), np.zeros(len(scores)), np.array(scores, float))
    top_pairs = selection.TopPairs(selection.Selection(top, significant_score=3))
    for part in np.array_split(rng.sample(range(len(pairs)), len(pairs)), 7):
        top_pairs.add_pairs(pairs[part.astype(int)])
    expected = np.argsort(-pairs["ranking_score"], kind="stable")[: max(top, scores.count(3.5))]
    assert top_pairs.get_ranked_pairs()["a"].tolist() == expected.tolist()


def test_an_overestimated_minimum_score_loses_nothing(run_scan, monkeypatch):
    expected = run_scan("boost").pairs
    monkeypatch.setattr(search, "_estimate_min_score", lambda *_: 8.0)
    assert_frame_equal(run_scan("boost").pairs, expected)


def test_keeping_too_many_pairs_is_refused(run_scan, monkeypatch):
    monkeypatch.setattr(selection, "MAX_KEPT_PAIRS", 100)
    with pytest.raises(InputError, match="Keep fewer"):
        run_scan("boost", keep=50)


@pytest.mark.parametrize("name", ["mixed", "boost", "classes"])
def test_an_interrupted_scan_resumes(run_scan, small_blocks, tmp_path, caplog, name):
    caplog.set_level("INFO")
    directory = tmp_path / "progress"
    interrupt_scan(run_scan, name, 20, directory)
    run_scan(name, checkpoint=directory, top=7).discard_checkpoint()
    assert "Resuming" not in caplog.text  # Other settings neither use nor remove the progress.
    resumed = run_scan(name, checkpoint=directory)
    assert "Resuming: " in caplog.text
    assert_frame_equal(resumed.pairs, run_scan(name).pairs, check_exact=True)
    resumed.discard_checkpoint()
    assert not directory.exists()


def test_a_damaged_checkpoint_is_recomputed(run_scan, small_blocks, tmp_path):
    interrupt_scan(run_scan, "boost", 5, tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:500])
    assert_frame_equal(run_scan("boost", checkpoint=tmp_path).pairs, run_scan("boost").pairs)


def test_a_format_1_checkpoint_resumes(study, tmp_path):
    """The file says that the first block of 32 rows is done, and holds one pair with a marked statistic."""
    key = hashlib.sha256(b"1 0.1.0")
    key.update(
        read_genotypes(study.prefix).planes.tobytes() + study.table["status"].to_numpy(float).tobytes()
    )
    key.update(f"True{hashlib.sha256(bytes([1]) * 60).hexdigest()!r}".encode())
    key.update(
        b"('logistic', None, True, None, 0, Selection(top=1770, least=-inf, always=inf), (32, 128), 1)"
    )
    dtype = [("a", "i4"), ("b", "i4"), ("merit", "f8"), ("statistic", "f8"), ("beta", "f8"), ("df", "i4")]
    pairs = np.array([(0, 1, 50.0, 100.0, 2.0, 0)], dtype)
    np.savez(tmp_path / f"{key.hexdigest()[:24]}.all-pairs.npz", pairs=pairs, blocks=np.array(1))
    resumed = scan(study.prefix, test="logistic", keep=100, checkpoint=tmp_path).pairs
    assert len(resumed) == 1 + 28 * 27 // 2
    assert resumed.loc[0, ["snp_b", "statistic", "se"]].tolist() == ["snp1", 100.0, 0.2]


def test_a_cluster_gives_the_same_result_though_a_worker_is_killed(run_scan, small_blocks):
    distributed = pytest.importorskip("distributed")
    expected = run_scan("mixed").pairs
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster:
        killed_pids = []

        def kill_worker_with_data():
            worker = max(cluster.scheduler.workers.values(), key=lambda worker: len(worker.has_what))
            if not killed_pids:
                killed_pids.append(worker.pid)
                os.kill(worker.pid, signal.SIGKILL)

        with call_after_blocks(10, kill_worker_with_data):
            actual = run_scan("mixed", scheduler=cluster.scheduler_address).pairs
    assert killed_pids
    assert_frame_equal(actual, expected, rtol=1e-9)
