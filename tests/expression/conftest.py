import pytest

from digenic_db import expression
from tests.expression import synthetic_data
from tests.synthetic_release import SYMBOLS


@pytest.fixture(scope="session")
def data(db):
    return expression.read_expression(*synthetic_data.create_study(SYMBOLS), db=db)


@pytest.fixture(scope="session")
def labels(data):
    return expression.label_pairs(data, edges=synthetic_data.list_edges(SYMBOLS))


@pytest.fixture(scope="session")
def model(data, labels):
    return expression.train(data, labels, trees=30)
