import numpy as np

from digenic_db._storage import release_writer, round_scores
from tests import synthetic_release


def test_rounding_keeps_each_genes_best_partners(monkeypatch):
    monkeypatch.setattr(release_writer, "UNROUNDED_PARTNER_COUNT", 3)
    exact = synthetic_release.build_score_matrix()
    rounded = exact.copy()
    round_scores(rounded)
    is_best = exact >= np.sort(exact, axis=1)[:, [-3]]
    step = np.select(
        [is_best | is_best.T, exact >= 9900, exact >= 5000, exact >= 2000], [1, 1, 10, 100], 1000
    )
    np.testing.assert_array_equal(rounded, exact // step * step)
