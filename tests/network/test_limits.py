"""A network past the edge limit is refused."""

import pytest

from digenic_db import InputError
from digenic_db.network import build_network


def test_too_many_edges(db, monkeypatch):
    monkeypatch.setattr("digenic_db.network.building.MAX_EDGES", 2)
    with pytest.raises(InputError, match="limit"):
        build_network(db, db.genes["symbol"], threshold=0)
