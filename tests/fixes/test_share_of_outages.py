"""Which of the whole outages `opmedic fix` cures."""

from tests.operator_stuck.test_outages import HEALTHY, INDEX, diagnose, read

ONLY_PRINTED = {
    "catalog-cut-off-by-network-policy",
    "catalog-pod-refused-by-pod-security",
    "olm-og-serviceaccount-missing",
    "olmv1-catalog-unauthorized-blocks-extension",
}
NO_STEPS = {
    # Something must be installed or brought back.
    "olm-catalog-unreachable",
    "olm-missing-dependency",
    "olm-required-crd-missing",
    "operator-pod-crash-missing-api",
    # It takes a permission.
    "olm-packageserver-flaps-saved-while-succeeded",
    "olmv1-missing-role",
    "operator-pod-forbidden-by-scc",
    "unpack-pods-forbidden-job-never-ends",
    # It takes another version.
    "olm-cluster-upgrade-blocked-by-max-version",
    "olm-native-api",
    "olmv1-bundle-with-webhooks-unsupported",
    # The operator must finish its work.
    "olm-upgrade-not-upgradeable",
    # No cure is written.
    "olm-channel-switched-without-upgrade-edge",
    "olm-upgrade-service-account-kept-by-old-csv",
    "olmv1-catalogd-restarted-serves-404",
}


def test_two_thirds_have_steps_and_only_the_listed_are_not_run():
    broken = {e.removesuffix(".json"): diagnose(*read(e)) for e in INDEX if e not in HEALTHY}

    def without(cure):
        return {name for name, found in broken.items() if not any(map(cure, found))}

    no_steps = without(lambda each: each.repair or (each.fix and each.fix.steps))
    not_run = without(lambda each: each.repair or (each.fix and not each.fix.only_printed))
    assert no_steps <= NO_STEPS
    assert not_run <= NO_STEPS | ONLY_PRINTED
    assert 3 * len(no_steps) <= len(broken)
