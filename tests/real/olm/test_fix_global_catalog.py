"""A file of its own, since a dead global catalog would stop every case beside it."""

from tests.real.olm.install_faults import unused_dead_catalog
from tests.real.olm.olm import NAMESPACE
from tests.real.olm.proofs import proofs


def dead_global_catalog(tenant):
    return unused_dead_catalog(tenant, NAMESPACE)


test_cures = proofs((dead_global_catalog, {}))
