from tests.real.olm import install_faults as faults
from tests.real.olm import outages
from tests.real.olm.proofs import proofs
from tests.real.olm.tenant import CATALOG


def its_own(tenant):
    return {"targets": tenant.namespace}


test_cures = proofs(
    (faults.held_by_an_override, {}),
    (faults.broken_old_version, {}),
    (faults.failed_upgrade, {"then": "back"}),
    (faults.failed_upgrade_corrected, {"then": "retry"}),
    (faults.failed_install_corrected, {"then": "retry"}),
    (faults.new_version_crashes, {}),
    (faults.new_version_lacks_a_crd, {}),
    (faults.account_deleted, {}),
    (faults.orphan, {}),
    (faults.csv_deleted, {}),
    (outages.wrong_package, {"package": "abacus"}),
    (outages.wrong_starting_csv, {"startingCSV": "none"}),
    (outages.wrong_catalog, lambda tenant: {"source": f"{tenant.namespace}/{CATALOG}"}),
    (faults.private_catalog, {}),
    (faults.second_subscription_wins, {"keep": "again"}),
    (faults.generated_by_a_deleted_plan, {}),
    (outages.no_group, its_own),
    (outages.two_groups, {"keep": "first"}),
    (outages.wrong_install_mode, {"targets": "default"}),
    (outages.group_selects_nothing, its_own),
    (faults.bad_duration, {"duration": "10m"}),
    (faults.switched_to_automatic, {}),
    (faults.approved_too_early, {}),
    (faults.plan_without_status, {}),
    (faults.unused_dead_catalog, {}),
    (faults.wrong_catalog_namespace, {}),
    (faults.api_in_two_groups, its_own),
)
