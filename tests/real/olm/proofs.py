"""Proves cures on the real OLM. A test file needs only:

    test_cures = proofs((wrong_channel, {"channel": "stable"}), (no_group, {}))

Each function stages an `Outage`, as those in outages.py do. Choices that depend on the namespace
are a function of the Tenant. Flags may follow them. The cases of a file run side by side.
"""

import pytest

from tests.real import proving
from tests.real.olm.tenant import namespace_of, side_by_side


def proofs(*rows):
    by_stage = {stage: rest for stage, *rest in rows}
    runs = {}

    def prove(olm, stage):
        tenant, (choices, *flags) = olm.tenant(f"fix-{namespace_of(stage)}"), by_stage[stage]
        outage, real, namespace = stage(tenant), olm.cluster, tenant.namespace
        bundle = outage.recovers_to
        resource = bundle and proving.custom_resource(real, bundle.crd, namespace)
        choices = choices(tenant) if callable(choices) else choices
        state = "waiting" if outage.ends_waiting else "healthy"
        proving.fix_until_done(real, namespace, outage.rule, outage.code, choices, *flags, to=state)
        if outage.ends_waiting:
            tenant.wait_for_csv(bundle, phase="Succeeded")
        elif bundle:
            tenant.wait_installed(bundle)
        if outage.proof:
            outage.proof(tenant)
        assert not resource or proving.is_intact(real, resource)

    @pytest.mark.parametrize("case", by_stage, ids=namespace_of)
    def test(case, cases, olm):
        if not runs:
            runs.update(side_by_side(lambda stage: prove(olm, stage), cases))
        runs[case].result()

    return test
