import pytest

from digenic_db import missense
from tests.missense import synthetic_variants
from tests.synthetic_release import SYMBOLS


@pytest.fixture(scope="session")
def labelled():
    return synthetic_variants.create_variants(900, SYMBOLS)


@pytest.fixture(scope="session")
def sources():
    return {
        "network": synthetic_variants.create_network(SYMBOLS, 80),
        "diseases": synthetic_variants.create_diseases(SYMBOLS),
    }


@pytest.fixture(scope="session", params=["additive", "snmtf2", "snmtf3"])
def model(request, labelled, sources, db):
    return missense.train(labelled, request.param, db=db, **sources)
