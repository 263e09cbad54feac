"""What a function's account must be allowed. `make manifests` writes its roles from this."""

from functions.core.engine.rule_set import RuleSet
from functions.core.model.actions import Right
from functions.core.model.function import Function
from functions.core.model.objects import Kind, Listing
from functions.core.records.ledger import lease_name
from functions.core.records.told import NOTIFY, Told
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.records import EVENT, LEASE

# In opmedic's own namespace.
RECORD_RIGHTS = {Right(verb, LEASE) for verb in ("get", "list", "create", "update", "delete")}
# notify reads them, and can write only its own.
NOTIFY_RIGHTS = {Right("list", LEASE)} | {
    Right(verb, LEASE, name=lease_name(Told, NOTIFY, "")) for verb in ("get", "create", "update")
}


def cluster_rights(function: Function, rules: RuleSet) -> set[Right]:
    if not rules.rules:
        return set()
    # For a namespace's opt-out, and for the audit trail.
    rights = {Right("get", NAMESPACE), Right("create", EVENT), Right("patch", EVENT)}
    rights |= {Right(verb, scan.kind) for scan in rules.scans for verb in ("get", "list")}
    rights |= {Right("list", kind) for each in function.triggers for kind in each.lists}
    rights |= {right for rule in rules.rules.values() for right in rule.writes}
    for recovery in filter(None, (rule.recovery for rule in rules.rules.values())):
        rights |= {Right("get", kind) for kind in recovery.gets}
        rights |= {Right("list", kind) for kind in recovery.lists}
    for rule in rules.needed:
        rights |= {Right("list", kind) for kind in rule.lists}
        rights |= {Right("get", kind) for kind in rule.lists if kind.listing == Listing.METADATA}
        rights |= {
            Right("get", each) if isinstance(each, Kind) else Right("get", each.kind, "", each.name)
            for each in rule.gets
        }
    return rights
