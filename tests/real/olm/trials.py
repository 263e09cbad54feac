"""One fault in two namespaces: one for opmedic to repair, and a control that it must leave alone.

A trial sees opmedic only through the API server and the chat, so it suits any host.
"""

from tests.real.olm.subscription_faults import release
from tests.real.olm.tenant import for_each


class Trial:
    def __init__(self, olm, opmedic, name):
        self._opmedic = opmedic
        self.treated, self.control = olm.tenant(name), olm.tenant(f"{name}-control")
        self.control.opt_out()

    def stage(self, fault):
        """With a function of `subscription_faults` or `catalog_faults` that takes one tenant."""
        return self.stage_together(lambda tenants: for_each(fault, tenants))

    def stage_together(self, fault, *arguments):
        """With one that takes them all."""
        self.faults = fault([self.treated, self.control], *arguments)
        for tenant in self.faults:
            release(tenant)
        return self

    def check(self):
        fault = self.faults[self.treated]
        fault.wait_until_repaired(self.treated)
        if fault.olm_repairs_it:  # opmedic may be the quicker
            self.faults[self.control].wait_until_repaired(self.control)
        else:
            self._opmedic.wait_for_sweep()
            assert self.faults[self.control].stands(self.control)
            self._check_that_it_is_told(fault.rule)
        counts = range(0 if fault.olm_repairs_it else 1, fault.most_repairs + 1)
        assert changes(self._opmedic, self.treated) in [list(fault.writes) * n for n in counts]
        assert changes(self._opmedic, self.control) == []

    def _check_that_it_is_told(self, rule):
        namespace = self.treated.namespace

        def events():
            return [event["reason"] for event in self._opmedic.events(namespace)]

        def is_in_the_chat():
            return self._opmedic.messages(namespace) or rule in str(self._opmedic.messages())

        self.treated.wait(lambda: "Recovered" in events(), "a Recovered Event")
        repairs = self._opmedic.cli("history", "-n", namespace)["repairs"]
        assert {repair["rule"] for repair in repairs} == {rule}
        assert "recovered" in {repair["recovery"] for repair in repairs}
        # A burst of findings is told in one message, which may only count them by rule.
        self.treated.wait(is_in_the_chat, "a chat message")


def changes(opmedic, tenant):
    """The writes that took effect, but for Events."""
    writes = opmedic.writes(tenant.namespace)
    return [write.summary for write in writes if write.code < 300 and write.resource != "events"]
