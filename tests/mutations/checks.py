"""Each precondition and safety check, the edit that removes it, and the tests that must notice."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Mutation:
    name: str
    file: str  # under functions/
    old: str
    new: str
    tests: tuple


def in_file(file, tests, edits):
    """`edits` maps a name to (old, new)."""
    paths = tuple(f"tests/{test}" for test in tests)
    return [Mutation(name, file, old, new, paths) for name, (old, new) in edits.items()]


RACES = "faults/test_races.py::test_a_change_to_the_written_object_stops_the_write"
RELATED = "faults/test_races.py::test_related_objects_are_read_after_the_bookkeeping"
FAILURES = "faults/test_api_failures.py::test_"
BUDGET = "faults/test_budget_faults.py::test_"
BRAKES = "core/engine/test_brakes.py::test_"
GRACE = "core/engine/test_grace.py::test_"
PODS, LOCKS = ["pod_failed/test_catalog_pods.py"], ["pod_failed/test_locks.py"]
SUBSCRIPTIONS = ["subscription_recreated/test_subscriptions.py"]
UNPACKING = ["bundle_unpack_failed/test_bundle_unpack.py"]
PLACEMENT = ["catalog_placement/test_catalog_placement.py"]

_PRECONDITIONS = [
    *in_file(
        "core/hosts/bursts.py",
        ["core/engine/test_costs.py::test_a_burst_of_events_shares"],
        {
            "a second event about an object reads anew": ("burst.unheard.remove(version)", "pass"),
        },
    ),
    *in_file(
        "core/model/actions.py",
        [RACES],
        {
            "a delete has preconditions": ('"preconditions": {', '"unused": {'),
            "a delete names the resourceVersion": (
                'obj.uid, "resourceVersion": obj.resource_version',
                "obj.uid",
            ),
            "a patch names the resourceVersion": (", **precondition", ""),
        },
    ),
    *in_file(
        "core/engine/repair.py",
        [RELATED],
        {
            "the rule runs again before the write": ("(self._confirm)", "(lambda: self.finding)"),
            "the second run must find the same": (
                "finding.grace, finding.fingerprint, written",
                "written",
            ),
        },
    ),
    *in_file(
        "subscription_recreated/installs.py",
        ["faults/test_races.py::test_a_plan_that_finishes_between_two_reads_is_not_missed"],
        {
            "the CSV is read last": (
                "CSV.\n    if subscription.csv(",
                "CSV.\n    if False and subscription.csv(",
            )
        },
    ),
    *in_file(
        "core/engine/writes.py",
        ["core/engine/test_writes.py"],
        {"no write without a version": (" or not action.object.resource_version", "")},
    ),
    *in_file(
        "core/kube/api.py",
        [f"{FAILURES}only_the_servers_word_proves_a_holder_gone"],
        {"a bare 404 proves no absence": ('if status.text("details", "name"):', "if True:")},
    ),
    *in_file(
        "core/kube/connection.py",
        [f"{FAILURES}a_write_whose_answer_is_lost_is_not_sent_again"],
        {"a write is not sent again": ("retries=_NO_RETRIES", "retries=3")},
    ),
    *in_file(
        "core/kube/api.py",
        ["core/kube/test_api.py"],
        {"a throttled write is not sent again": ('RETRIES if method == "GET" else 0', "RETRIES")},
    ),
    *in_file(
        "core/kube/transport.py",
        ["core/kube/test_kubeconfig.py"],
        {"a redirect stays on its server": ("_origin(url) == _origin(server)", "True")},
    ),
]

_BRAKES = [
    *in_file(
        "core/engine/gates.py",
        [f"{BRAKES}settings_hold_a_repair_back"],
        {
            "a dry run writes nothing": ("self.settings.dry_run or self.preview", "self.preview"),
            "a rule that reports writes nothing": (
                "modes[finding.rule] != Mode.REPAIR",
                "modes is None",
            ),
        },
    ),
    *in_file(
        "core/engine/opt_outs.py",
        [f"{BRAKES}settings_hold_a_repair_back"],
        {"excluded namespaces": ("if settings.excludes(namespace):", "if False:")},
    ),
    *in_file(
        "core/engine/opt_outs.py",
        [f"{BRAKES}the_annotation_keeps_it_off"],
        {
            "the annotation on the object": ("chain(touched, ", "chain([], "),
            "the annotation on its CatalogSource": ("[*finding.guarded_by, ", "["),
            "the annotation on its namespace": (
                "for each in _namespaces(finding))]",
                "for each in ())]",
            ),
        },
    ),
    *in_file(
        "core/engine/gates.py",
        [f"{GRACE}it_waits_across_a_restart_and_then_repairs"],
        {"grace is waited out": ("if check.now.timestamp() >= due:", "if True:")},
    ),
    *in_file(
        "core/engine/executor.py",
        [
            f"{GRACE}it_starts_again_after_healing",
            f"{GRACE}it_starts_again_after_a_finding_that_does_not_wait",
        ],
        {"grace starts again": ("self._forget(ref, but=examination.findings)", "pass")},
    ),
    *in_file(
        "core/records/grace.py",
        [
            f"{GRACE}it_starts_again_for_a_replaced_object",
            f"{GRACE}it_starts_again_for_another_state",
        ],
        {
            "grace is of one object": ("{finding.subject.uid} ", ""),
            "grace is of one state": (" {finding.fingerprint}", ""),
        },
    ),
    *in_file(
        "core/records/budgets.py",
        [
            f"{BRAKES}a_catalog_that_keeps_dying_is_no_hot_loop",
            f"{BRAKES}the_ceiling_holds_across_targets",
        ],
        {
            "the budget": ("if budget.wait and now", "if False and now"),
            "the ceiling": ("if ceiling.repairs >= limit:", "if False:"),
        },
    ),
    *in_file(
        "core/records/budgets.py",
        [f"{BUDGET}no_repair_without_its_budget"],
        {
            "no repair without a budget": (
                'raise error.within("cannot save the budget") from error',
                "pass",
            )
        },
    ),
    *in_file(
        "core/model/results.py",
        [f"{BUDGET}writes_whose_answers_are_lost_spend_the_budget"],
        {
            "a lost answer is paid for": (
                "StepOutcome.HELD, StepOutcome.UNKNOWN)",
                "StepOutcome.HELD)",
            )
        },
    ),
    *in_file(
        "core/records/budgets.py",
        [f"{BUDGET}the_loser_of_a_race_takes_back_nobody_elses_payment"],
        {
            "a refund is of one's own payment": (
                'if receipt["tries"] > 1:',
                "if False:",
            )
        },
    ),
    *in_file(
        "core/records/ledger.py",
        [f"{BUDGET}a_replica_that_remembers_an_old_budget_cannot_overwrite_the_new"],
        {
            "a record is compared and swapped": (
                '{"resourceVersion": lease.resource_version, "uid": lease.uid}',
                '{"resourceVersion": (self.api.get(ref) or lease).resource_version}',
            )
        },
    ),
]

_PODS_AND_LOCKS = [
    *in_file(
        "core/resources/pods.py",
        PODS,
        {
            "terminal: the phase": ('self.phase in ("Failed", "Succeeded") and not', "not"),
            "terminal: no container runs": ("container.is_running", "False"),
            "terminal: no sidecar runs": ("+ self.init_containers + self.eph", "+ self.eph"),
            "a deleted pod has time to go": (" + _TIME_TO_GO", ""),
            "terminal: no debugger runs": (" + self.ephemeral_containers", ""),
        },
    ),
    *in_file(
        "core/resources/catalogs.py",
        PODS,
        {"a catalog pod has the label": ("if CATALOG_LABEL in pod.labels", "if True")},
    ),
    *in_file(
        "pod_failed/catalog_pods.py",
        PODS,
        {"a pod that finalizers hold is left": ("if not pod.finalizers or ", "if True or ")},
    ),
    *in_file(
        "core/model/objects.py",
        PODS,
        {"an owner's API group": (" == (kind.group, kind.name)", "[1:] == (kind.name,)")},
    ),
    *in_file(
        "pod_failed/rules/dead_catalog_pod.py",
        PODS,
        {
            "a dead catalog pod is terminal": ("not pod.is_terminal or ", ""),
            "a dying catalog pod gets its time": (
                "if pod.is_being_deleted and not",
                "if False and not",
            ),
        },
    ),
    *in_file(
        "pod_failed/rules/stuck_catalog_pod.py",
        PODS,
        {
            "a stuck pod is overdue": (" or due > context.now", ""),
            "a stuck pod's node is lost": ("if node and node.is_ready:", "if False:"),
            "a stuck pod waits for grace": ("Grace.BEFORE_REPORT", "Grace.NONE"),
        },
    ),
    *in_file(
        "core/resources/config_maps.py",
        LOCKS,
        {
            "a lock has no data": ("self.has_text or ", ""),
            "a lock has no binary data": (" or self.has_binary", ""),
            "a lock is no lease": ("_LEASE_ANNOTATION in self.annotations", "False"),
            "a lock has one owner": ("len(self.owners) == 1", "self.owners"),
            "a lock is not immutable": (" or self.is_immutable", ""),
            "a bare lock has no label": ("*self.labels, ", ""),
            "a bare lock has no annotation": (", *self.annotations", ""),
            "a lock's name ends in the word": ('"-lock"', '"lock"'),
        },
    ),
    *in_file(
        "pod_failed/locks.py",
        LOCKS,
        {"a lock that finalizers hold is left": ("if lock.is_being_deleted:", "if False:")},
    ),
    *in_file(
        "pod_failed/rules/stale_leader_lock.py",
        LOCKS,
        {
            "the holder has the lock's uid": ("holder.uid != ref.uid or ", ""),
            "a deleted namespace is left": (" or is_in_a_deleted_namespace(lock, view)", ""),
            "the holder is terminal": (" or not holder.is_terminal", ""),
            "a healthy restart is left": ("not holder.is_slow_to_go(context.now)", "False"),
            "a dead pod's ConfigMap is a lock": ("lock.is_lock:\n        if", "True:\n        if"),
            "a gone pod's ConfigMap is a lock": ("        if lock.is_lock:", "        if True:"),
            "a lock has a successor": ("holders.has_successor(holder, view)", "True"),
            "a holder that is gone waits for grace": (
                "Grace.BEFORE_REPORT,\n        fingerprint",
                "Grace.NONE,\n        fingerprint",
            ),
            "another owner keeps its pod": (" or not holders.is_disposable(holder)", ""),
            "a name may come back": ("holders.name_can_come_back(ref.name, holder)", "False"),
        },
    ),
    *in_file(
        "pod_failed/holders.py",
        LOCKS,
        {
            "a disposable holder has an owner": ("bool(pod.owners) and all", "all"),
            "a holder's owner is of apps": ('owner.api_version.startswith("apps/")', "True"),
            "each of a holder's owners counts": ("in pod.owners\n", "in pod.owners[:1]\n"),
            "a twin shares a label": ("bool(labels) and ", ""),
            "a twin has not ended": ("pod.is_terminal or ", ""),
            "an ordinal comes back": ("bool(_ORDINAL.search(name))", "False"),
        },
    ),
    *in_file(
        "pod_failed/rules/ownerless_leader_lock.py",
        LOCKS,
        {
            "an ownerless lock was restored": ("restore is not None and ", ""),
            "an ownerless lock has no owner": (" and not lock.owners", ""),
            "an ownerless lock is empty": (" and lock.is_lock", ""),
        },
    ),
    *in_file(
        "core/dumps/redaction.py",
        ["cli/test_redacted_dumps.py"],
        {
            "stripped: an empty root CA": ("ref.name in _NEVER_EMPTY", "False"),
            "stripped: a blanked field": ("field in obj.raw", "False"),
            "stripped: managed data": ('key.startswith("f:")', "False"),
            "stripped: applied data": (
                "if _has_data(parse_json",
                "if False and _has_data(parse_json",
            ),
            "stripped: a node's status": (', NODE: "conditions"', ""),
            "stripped: a pod's status": ('POD: "phase", ', ""),
            "stripped: a managed status": ('entry.text("subresource") == "status"', "False"),
        },
    ),
    *in_file(
        "core/dumps/doubts.py",
        ["cli/test_redacted_dumps.py"],
        {
            "stripped: no data anywhere": ("len(empty) < len(config_maps)", "True"),
            "stripped: no status is no health": ("not obj.has_status", "False"),
        },
    ),
]

_OLM = [
    *in_file(
        "subscription_recreated/rules/wedged_subscription.py",
        SUBSCRIPTIONS,
        {
            "a wedge's plan is gone": (" or subscription.plan(view)", ""),
            "at once only if inherited": ("= subscription.status_is_inherited", "= True"),
            "a late wedge is not inherited": (
                " and installs.never_had_its_csv(subscription, context.now)",
                "",
            ),
            "at once only if no restore": ("not restored and nothing", "nothing"),
            "at once only outside an upgrade": ("subscription.installed_csv == csv", "True"),
            "a removed CSV needs consent": ('REINSTALLING_RULE if was_removed else ""', '""'),
            "a removed CSV waits to be reported": (
                "Grace.BEFORE_REPORT  # an uninstall",
                "Grace.BEFORE_REPAIR  # an uninstall",
            ),
            "at once only with no idle plan": ("and not idle_plans", ""),
        },
    ),
    *in_file(
        "subscription_recreated/installs.py",
        SUBSCRIPTIONS,
        {
            "OLM has seen the CSV": ('subscription.shows("InstallPlanMissing")', "False"),
            "no plan is at work": ("plan.is_unfinished", "False"),
            "a finished plan has installed its CSV": ('plan.phase == "Complete"', "False"),
        },
    ),
    *in_file(
        "core/resources/csvs.py",
        SUBSCRIPTIONS,
        {
            "a copy is no CSV": ('selector=f"!{COPY_LABEL}"', 'selector=""'),
        },
    ),
    *in_file(
        "subscription_recreated/reset.py",
        SUBSCRIPTIONS,
        {
            "two fields and no more": ('"state": None, ', '"state": None, "installedCSV": None, '),
            "a reset is no downgrade": ("starting != lost_csv", "False"),
            "no reset beside a CSV left Replacing": ('csv.phase == "Replacing"', "False"),
        },
    ),
    *in_file(
        "core/resources/subscriptions.py",
        SUBSCRIPTIONS,
        {"the CSV is gone": ("name)) if name else", "name)) if False else")},
    ),
    *in_file(
        "core/operators/subscription_checks.py",
        SUBSCRIPTIONS,
        {
            "a Subscription is not being deleted": ("subscription.is_being_deleted", "False"),
            "its namespace is not being deleted": (
                "if is_in_a_deleted_namespace(subscription, view):",
                "if False:",
            ),
            "its catalog is a guard": (", finding.subject.catalog]", "]"),
        },
    ),
    *in_file(
        "core/engine/gates.py",
        SUBSCRIPTIONS,
        {"the other rule's consent is heeded": ("if consent and", "if False and")},
    ),
    *in_file(
        "core/model/findings.py",
        [
            "subscription_recreated/test_wanted_states.py::test_an_uninstall_has_the_grace_period_to_finish"
        ],
        {"an uninstall leaves no Event": (" and self.grace == Grace.BEFORE_REPAIR", "")},
    ),
    *in_file(
        "subscription_recreated/rules/orphan_csv.py",
        SUBSCRIPTIONS,
        {
            "an orphan stops resolution": (" or not unresolved:", ":"),
            "an orphan is unnamed": (
                "if csv.name in _named_by([subscription, *others]):",
                "if False:",
            ),
            "an orphan has one claimant": ("other.package == subscription.package", "False"),
            "an adopter has no CSV": ("if subscription.csv(", "if False and subscription.csv("),
            "an orphan is its package's one CSV": ("len(csvs) != 1", "not csvs"),
            "an orphan is not being deleted": (" or csvs[0].is_being_deleted", ""),
            "an orphan is not being removed": (' or csvs[0].phase == "Deleting"', ""),
            "an orphan's own plan is done": ('own_plan.phase != "Complete"', "False"),
            "no plan brings an orphan's successor": (
                "set(plan.csv_names) - no_successors",
                "False",
            ),
            "no CSV replaces an orphan": ("each.replaces == csv.name", "False"),
            "an orphan's adopter has no current CSV": (
                "each.name == subscription.current_csv or ",
                "",
            ),
        },
    ),
    *in_file(
        "subscription_recreated/rules/missing_csv.py",
        SUBSCRIPTIONS,
        {
            "a missing CSV's plan is Complete": (' or plan.phase != "Complete"', ""),
            "a missing CSV is named": (" or not csv", ""),
            "a missing CSV waits for grace": ("Grace.BEFORE_REPORT", "Grace.NONE"),
        },
    ),
    *in_file(
        "bundle_unpack_failed/rules/failed_bundle_unpack.py",
        UNPACKING,
        {"an unpack Job has failed": ('if job.shows("Failed"):', "if True:")},
    ),
    *in_file(
        "core/operators/unpack_causes.py",
        ["operator_stuck/test_pod_causes.py"],
        {"a futile unpack is not retried": ("fault.code in _WOULD_RECUR", "False")},
    ),
    *in_file(
        "core/operators/unpacking.py",
        UNPACKING,
        {
            "an unpack Job is that catalog's": (
                " and config_map.owner(CATALOG_SOURCE) == catalog",
                "",
            ),
            "an unpack is still wanted": ("if subscription.is_being_deleted:", "if False:"),
            "a deleted plan failed to unpack": (" and failed_to_unpack(plan)", ""),
        },
    ),
    *in_file(
        "core/operators/olm_messages.py",
        UNPACKING,
        {"an unpack failure's reason": (' and condition.reason in ("BundleUnpackFailed", "")', "")},
    ),
    *in_file(
        "catalog_placement/plan.py",
        PLACEMENT,
        {
            "a user's field is left alone": (
                "asked.items() if field not in taken",
                "asked.items()",
            ),
            "the PriorityClass exists": ("_missing_class(wanted, view) or ", ""),
            "a node fits": (" or _no_node(unmoved, users | wanted, view)", ""),
        },
    ),
    *in_file(
        "catalog_placement/rules/catalog_placement.py",
        PLACEMENT,
        {
            "an address is left alone": (" or not source.runs_a_pod", ""),
            "OpenShift's catalogs are left alone": (
                "if source.is_openshift_default:",
                "if False:",
            ),
        },
    ),
    *in_file(
        "core/resources/catalogs.py",
        PLACEMENT,
        {
            "OpenShift's catalogs by their mark": (
                'self.manager == "marketplace-operator" or ',
                "",
            ),
            "OpenShift's catalogs by their name": ("self.name in _MARKETPLACE_CATALOGS", "False"),
        },
    ),
]

ACCOUNTS = "faults/test_accounts_of_repairs.py::test_"
_ACCOUNTS = [
    *in_file(
        "core/engine/gates.py",
        ["core/engine/test_silences.py"],
        {"a freeze holds": ("or freeze(map(read, homes), now)", "")},
    ),
    *in_file(
        "core/engine/executor.py",
        ["core/engine/test_silences.py"],
        {"an operator's silence holds": ("closed(traced, check)", "closed(finding, check)")},
    ),
    *in_file(
        "core/model/marks.py",
        ["core/engine/test_opt_outs.py"],
        {
            "a silence lasts until its end": ("if end and end <= now:", "if end:"),
            "an opt-out as a label": ('("label", obj.labels)', '("label", {})'),
            "a misspelt opt-out": ("not _is_meant_as(wanted, key) or (", "key != wanted or ("),
        },
    ),
    *in_file(
        "core/model/settings.py",
        ["core/model/test_settings.py"],
        {
            "brackets alone are no exclusion": ("_BRACKETS.fullmatch(glob) or ", ""),
            "a word in brackets is no exclusion": (" or any(map(_is_a_word, choices))", ""),
        },
    ),
    *in_file(
        "core/engine/repair.py",
        [RACES],
        {
            "a retry heeds opt-outs": ("(fresh) or opted_out", "(fresh)"),
            "a retry is of the same repair": (
                "_repair_of(fresh) == _repair_of(self.finding) and ",
                "",
            ),
        },
    ),
    *in_file(
        "core/engine/repair.py",
        ["faults/test_races.py::test_an_opt_out_that_the_rule_reads_again_stops_the_write"],
        {
            "an opt-out that is read again counts": (
                "[] if mark_on(",
                "found if mark_on(",
            )
        },
    ),
    *in_file(
        "core/engine/writes.py",
        [f"{ACCOUNTS}a_proxys_answer_to_a_write_is_no_lost_race"],
        {"no step follows a failure": (" or any(step.failure for step in steps)", "")},
    ),
    *in_file(
        "core/model/errors.py",
        [f"{ACCOUNTS}a_proxys_answer_to_a_write_is_no_lost_race"],
        {"a bare 404 is no lost race": ("NotInstalled(ApiError)", "NotInstalled(NotFound)")},
    ),
    *in_file(
        "core/records/grace.py",
        [f"{GRACE}a_first_seen_time_in_the_future_counts_as_now"],
        {
            "grace starts no later than now": (
                "min(known.get(state, now), now)",
                "known.get(state, now)",
            )
        },
    ),
    *in_file(
        "core/records/ledger.py",
        [f"{BRAKES}a_stored_time_in_the_future_counts_as_now"],
        {"a wait starts no later than now": ("if old and (corrected", "if False and (corrected")},
    ),
]

STANDALONE = "faults/test_standalone.py::test_"
_HOST = [
    *in_file(
        "core/hosts/standalone/watcher.py",
        [f"{STANDALONE}a_watch_goes_on_where_it_ended_or_else_a_tick_covers_the_gap"],
        {"a tick follows a gap": ("if follows_a_gap:", "if False:")},
    ),
    *in_file(
        "cli/run.py",
        [f"{STANDALONE}a_dry_run_needs_only_read_access_and_writes_nothing"],
        {
            "a live view writes nothing": (
                "settings.dry_run and uses_a_kubeconfig(kubeconfig)",
                "False",
            )
        },
    ),
    *in_file(
        "cli/run.py",
        [f"{STANDALONE}sigterm_finishes_the_repair_in_hand_and_begins_no_other"],
        {"SIGTERM waits for the repair in hand": ("host.wait()", "pass")},
    ),
    *in_file(
        "diagnosis/installed.py",
        ["cli/test_installed_settings.py"],
        {
            "an installed freeze holds": ("own.dry_run or theirs.dry_run,", "own.dry_run,"),
            "installed exclusions hold": (", *theirs.excluded_namespaces", ","),
            "an install is looked for everywhere": ('.name(api), ""):', ".name(api),):"),
        },
    ),
    *in_file(
        "cli/run.py",
        ["cli/test_installed_settings.py"],
        {"run obeys the install": ("if not (override_installed or", "if not (True or")},
    ),
]

STAGES = ["operator_stuck/test_stages.py"]
_STAGES = [
    *in_file(
        "core/resources/workloads.py",
        STAGES,
        {
            "a healthy rollout is observed": ("return self.is_observed and (", "return ("),
            "every replica is available": (">= (self.wanted or 1)", ">= 1"),
        },
    ),
    *in_file(
        "core/model/operators.py",
        STAGES,
        {"a dead catalog hides no crash": ("_LAST_HELD_UP.get(self, Stage.WORK)", "Stage.WORK")},
    ),
    *in_file(
        "core/engine/rule_set.py",
        STAGES,
        {
            "an earlier stage explains a later": (
                "return cause.stage.holds_up(symptom.stage)",
                "return False",
            ),
            "a repair waits on no other function": (
                "if symptom.function in repairing:",
                "if False:",
            ),
            "the worst stage is the state": ("worst = min(said,", "worst = max(said,"),
            "a rule that is off leaves nothing stuck": (
                "worst.state == State.STUCK and",
                "False and",
            ),
        },
    ),
    *in_file(
        "core/operators/pods/crashes.py",
        STAGES,
        {
            "a few restarts are no loop": (
                "_CRASHES_OF_A_READY_POD = 5",
                "_CRASHES_OF_A_READY_POD = 1",
            )
        },
    ),
    *in_file(
        "operator_stuck/rules/failing_operator_pod.py",
        STAGES,
        {
            "the pods of several replicas are read": (" or (workload.wanted or 0) > 1", ""),
            "a new pod gets its first minute": (
                "if any(pod.created and not",
                "if any(False and not",
            ),
        },
    ),
    *in_file(
        "operator_stuck/rules/unmet_requirement.py",
        STAGES,
        {
            "a CSV must have its Deployment": ('overdue("its Deployment is gone")', "from ()"),
            "a CSV must be Succeeded": ('elif csv.phase != "Succeeded":', "elif False:"),
        },
    ),
    *in_file(
        "operator_stuck/flaps.py",
        STAGES,
        {
            "restarts are no endless fall": (
                "olm_csv_messages.tells_of_a_restart(each.message)",
                "False",
            )
        },
    ),
    *in_file(
        "operator_stuck/rules/blocked_install_plan.py",
        STAGES,
        {"a Subscription must have its CSV": ("yield _not_installed(operator, sub)", "return")},
    ),
    *in_file(
        "operator_stuck/rules/operator_group.py",
        STAGES,
        {"a namespace must have a group": ("if is_proved else ()", "if False else ()")},
    ),
    *in_file(
        "operator_stuck/rules/unavailable_catalog.py",
        STAGES,
        {
            "a catalog must be READY": (
                "if catalog and catalog_health.shows_trouble(catalog):",
                "if False:",
            )
        },
    ),
    *in_file(
        "operator_stuck/rules/stalled_olm.py",
        ["operator_stuck/test_beyond_the_install.py"],
        {"a hosted cluster's OLM is not ours": ("if is_hosted or any(", "if any(")},
    ),
]

_MESSAGES = [
    *in_file(
        "core/engine/second_look.py",
        ["core/reporting/test_lasting.py"],
        {
            "resolved only once it is back": ("is_back=not down", "is_back=True"),
            "a new pod proves nothing yet": ("now < ready.since + _STEADY", "False"),
        },
    ),
    *in_file(
        "core/engine/finding_log.py",
        ["core/reporting/test_lasting.py"],
        {"other settings close nothing": ("if old.settings == self._settings:", "if True:")},
    ),
    *in_file(
        "finding_changed/backlog.py",
        ["finding_changed/test_notifier.py"],
        {"one pod sends at a time": ("if 0 < seen.", "if False and seen.")},
    ),
]

_LEAKS_AND_ABSENCES = [
    *in_file(
        "core/model/face.py",
        ["core/model/test_masking.py"],
        {"free text is masked": ("_free_text if is_free", "_free_text if False")},
    ),
    *in_file(
        "diagnosis/assessment.py",
        ["cli/test_kubectl.py::test_a_command_from_a_dump_checks_that_the_holder_is_gone"],
        {"a printed delete checks an absence": ("absences.checks(finding, view)", "[]")},
    ),
]

_EVIDENCE = [
    *in_file(
        "core/model/evidence.py",
        ["core/operators/test_evidence.py::test_long_lines_do_not_cut_off_the_newest"],
        {"a log is masked": ("cls(masked(", "cls(str(")},
    ),
    *in_file(
        "core/model/view.py",
        ["core/operators/test_evidence.py::test_each_view_gives_what_the_settings_allow"],
        {
            "logs can be switched off": ("if self._reach.logs else", "if True else"),
            "only the named groups are read": (" if self._reach.includes(kind.group)", ""),
        },
    ),
]

_FIXES = [
    *in_file(
        "fixing/tasks.py",
        ["cli/test_fix_steps.py::test_a_step_spares_what_it_was_not_shown"],
        {
            "a step passes the guard": ("(reason := refusal(step))", '(reason := "")'),
            "a field has its old value": ("if not documents.has(obj, each.path, each.old)", "if 0"),
            "a step's expectations hold": ("if not documents.meets(obj, each)", "if 0"),
        },
    ),
    *in_file(
        "fixing/documents.py",
        ["cli/test_fix_steps.py"],
        {
            "a step is on the same object": ('target.uid in ("", found.uid)', "True"),
            "a step's patch is conditional": ("= obj.resource_version", "= None"),
        },
    ),
    *in_file(
        "fixing/session.py",
        ["cli/test_fix.py::test_nothing_is_written"],
        {
            "a fix obeys the brakes": ("if held or self.consent.is_dry_run", "if False"),
            "a fix leaves Git's objects": ("if fix.sources and not", "if False and not"),
        },
    ),
    *in_file(
        "fixing/naming.py",
        ["cli/test_fix.py::test_nothing_is_written", "cli/test_fix_reach.py"],
        {
            "--yes covers a loss only by name": ('"" if is_named else finding.fix_name', '""'),
            "a fix's name means one object": (
                "for each in broken))[1:]",
                "for each in broken))[9:]",
            ),
            "--set is for one finding": ("if need.key in keys", "if False"),
        },
    ),
    *in_file(
        "fixing/session.py",
        ["cli/test_fix_reach.py"],
        {
            "a fix looks again after the answer": ("if self.dialogue.can_ask and", "if False and"),
        },
    ),
    *in_file(
        "fixing/staleness.py",
        ["cli/test_fix_reach.py"],
        {"an undone fix is not resumed": ("if _is_undone(", "if False and _is_undone(")},
    ),
    *in_file(
        "fixing/dependents.py",
        ["cli/test_fix_reach.py"],
        {"a deletion takes no data along": ("if kind != DEPLOYMENT", "if False")},
    ),
]

_WORK = "operator_stuck/test_work.py::test_"
_AT_WORK = [
    *in_file(
        "operator_stuck/rules/leaderless_operator.py",
        ["operator_stuck/test_leadership.py"],
        {
            "leading: a standby is no fault": (
                "if any(_is_held(each, operator.now - MOMENT) for each in leases):",
                "if False:",
            ),
            "leading: a Lease may be abandoned": (
                "if not holder and (has_moved or not elects_a_leader(workload)):",
                "if False:",
            ),
            "leading: an old loss has passed": (
                " and now - last.finished <= max(2 * run, DEADLINE)",
                "",
            ),
        },
    ),
    *in_file(
        "operator_stuck/rules/unhandled_resource.py",
        [f"{_WORK}unhandled_resource"],
        {
            "working: a paused resource may wait": ("if resource.is_paused:", "if False:"),
            "working: another install may have it": (" if not is_anothers(each)", ""),
        },
    ),
    *in_file(
        "operator_stuck/causes/rights.py",
        [f"{_WORK}no_binding_is_blamed_if_the_main_one_cannot_be_seen"],
        {
            "working: unseen bindings prove nothing": (
                "if not account.rbac.has_cluster_scope:",
                "if False:",
            )
        },
    ),
    *in_file(
        "operator_stuck/rules/failing_webhook.py",
        ["operator_stuck/test_webhooks.py::test_a_look_alike_is_left_alone"],
        {
            "serving: one that fails open may be unserved": (
                "if not hook.fails_closed:",
                "if False:",
            ),
            "serving: an install has its time": (
                "return fault if is_due else",
                "return fault if True else",
            ),
        },
    ),
    *in_file(
        "core/operators/recognition.py",
        ["operator_stuck/test_helm_operators.py::test_a_workload_with_no_role"],
        {"a controller with no role needs both signs": ("else all(signs)", "else any(signs)")},
    ),
]

_CHECKS = [
    *_AT_WORK,
    *_FIXES,
    *_EVIDENCE,
    *_LEAKS_AND_ABSENCES,
    *_MESSAGES,
    *_STAGES,
    *_HOST,
    *_PRECONDITIONS,
    *_BRAKES,
    *_ACCOUNTS,
    *_PODS_AND_LOCKS,
    *_OLM,
]

# These again, to show that the random test's own judge can fail.
_ALSO_AT_RANDOM = ("a dead catalog pod is terminal", "the holder is terminal", "the CSV is gone")
_AT_RANDOM = [
    replace(each, name=f"at random: {each.name}", tests=("tests/faults/test_random_faults.py",))
    for each in _CHECKS
    if each.name in _ALSO_AT_RANDOM
]

MUTATIONS = [*_CHECKS, *_AT_RANDOM]
