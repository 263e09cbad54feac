"""OLM runs once for all these files. Each file stages its cases side by side, a namespace each."""

import pytest

from tests.real.olm import supplied
from tests.real.olm.olm import Olm


@pytest.fixture(scope="package", autouse=True)
def _supplied():
    if missing := supplied.what_is_missing():
        pytest.skip(missing)


@pytest.fixture(scope="package")
def installed_olm(real):
    olm = Olm(real)
    try:
        yield olm.install()
    finally:
        olm.stop()


@pytest.fixture(scope="module", autouse=True)  # so that its CRDs are there before opmedic
def olm(installed_olm):
    yield installed_olm
    installed_olm.remove_tenants()
