import pytest

import digenic_db
from digenic_db._storage import get_bundled_path


@pytest.fixture(scope="session")
def bundled():
    """The real release. A p-value needs the whole genome's genes."""
    return digenic_db.open(get_bundled_path())
