import os
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.conftest import ROOT


@contextmanager
def run_server(*options, **environment):
    """Yield the process of `digenic-db serve` and the address that it printed."""
    command = [sys.executable, "-m", "digenic_db", "serve", "--port", "0", "--no-browser", *map(str, options)]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def address():
    """The address, with its token, of an explorer on the bundled release."""
    with run_server() as (_, address):
        yield address
