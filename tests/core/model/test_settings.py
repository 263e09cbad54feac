import pytest

from functions import registry
from functions.core.model.errors import SettingsError
from functions.core.model.settings import Mode, Settings
from functions.registry import load_settings


def read(**values):
    return registry.load_settings({f"OPMEDIC_{name}": value for name, value in values.items()})


def test_empty_is_unset():
    assert read(DRY_RUN="", RULES=" ", GRACE_SECONDS="") == Settings()
    assert (Settings().dry_run, Settings().grace_seconds) == (False, 120)


def test_as_people_type_them():
    settings = read(
        DRY_RUN="True\r",
        RULES=" orphan-csv = repair, stuck-catalog-pod=off,\n",
        EXCLUDE_NAMESPACES="kube-*, team-[ab],",
        GRACE_SECONDS="0.5",
    )
    assert settings.dry_run
    assert settings.modes == {"orphan-csv": Mode.REPAIR, "stuck-catalog-pod": Mode.OFF}
    assert settings.grace_seconds == 0.5
    names = ["kube-system", "team-a", "team-c", "my-kube-system"]
    assert [settings.excludes(name) for name in names] == [True, True, False, False]


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("DRY_RUN", "yes", "true or false"),
        ("DRYRUN", "true", "did you mean OPMEDIC_DRY_RUN"),
        ("DRY_RUN_BY_DEFAULT", "true", "did you mean OPMEDIC_DRY_RUN"),
        ("EXCLUDE", "kube-*", "did you mean OPMEDIC_EXCLUDE_NAMESPACES"),
        ("IGNORE_NAMESPACES", "kube-*", "did you mean OPMEDIC_EXCLUDE_NAMESPACES"),
        ("RULE_STALE_LEADER_LOCK", "off", "did you mean OPMEDIC_RULES"),
        ("GRACE", "600", "did you mean OPMEDIC_GRACE_SECONDS"),
        ("RULES", "orphan-cvs=repair", "did you mean orphan-csv"),
        ("RULES", "orphan-csv", "orphan-csv=report"),
        ("RULES", "orphan-csv=off,orphan-csv=repair", "two modes"),
        ("RULES", "unreachable-leader=repair", "no safe repair"),
        ("RULES", "duplicate-csv=repair", "no safe repair"),
        ("RULES", "failed-install-plan=repair", "no safe repair"),
        ("EXCLUDE_NAMESPACES", "a b", "can match no namespace"),
        ("EXCLUDE_NAMESPACES", '"kube-*"', "can match no namespace"),
        ("EXCLUDE_NAMESPACES", "kube-*,[prod]", "one letter"),
        ("EXCLUDE_NAMESPACES", "[dev]", "one letter"),
        ("EXCLUDE_NAMESPACES", "[kube-system]", "one letter"),
        ("EXCLUDE_NAMESPACES", "team-[prod]", "one letter"),
        ("EXCLUDE_NAMESPACES", "team-[z-a]", "can match no namespace"),
        ("EXCLUDE_NAMESPACES", "openshift-", "can match no namespace"),
        ("EXCLUDE_NAMESPACES", "a" * 64, "can match no namespace"),
        ("RUELS", "orphan-csv=off", "did you mean OPMEDIC_RULES"),
        ("SKIP_NAMESPACES", "prod", "did you mean OPMEDIC_EXCLUDE_NAMESPACES"),
        ("WATCH_NAMESPACE", "dev", "did you mean OPMEDIC_NAMESPACE"),
        ("PLACEMENT_PATH", "a.yaml", "did you mean OPMEDIC_PLACEMENT_FILE"),
        ("GRACE_SECONDS", "-1", "number of seconds"),
        ("GRACE_SECONDS", "2m", "number of seconds"),
        ("GRACE_SECONDS", "nan", "number of seconds"),
        ("CEILING", "0", "whole number"),
        ("NAMESPACE", "a/b", "not a valid namespace name"),
    ],
)
def test_a_wrong_value_is_named(name, value, advice):
    with pytest.raises(SettingsError, match=f"OPMEDIC_{name}.*{advice}"):
        read(**{name: value})


def test_the_variables_that_kubernetes_adds_for_a_service_pass():
    assert read(SERVICE_HOST="10.0.0.1", SERVICE_PORT="80", PORT="tcp://10.0.0.1:80") == Settings()


@pytest.mark.parametrize(
    "name",
    [
        *("POD_NAME", "POD_NAMESPACE", "RELEASE", "RELEASE_NAMESPACE", "NAME", "NODE_NAME", "ROLE"),
        *("VERSION", "IMAGE", "DRY_RUN_SERVICE_HOST", "RULES_PORT_80_TCP_ADDR"),
    ],
)
def test_names_that_only_share_the_prefix_pass(name):
    assert read(**{name: "x"}) == Settings()


@pytest.mark.parametrize("glob", ["*", "[a-m]*", "team-[abcd]", "team-[!a]", "*-[0-9]", "a" * 63])
def test_globs_that_can_have_been_meant_pass(glob):
    assert read(EXCLUDE_NAMESPACES=glob).excluded_namespaces == (glob,)


@pytest.mark.parametrize("variable", ["OPMEDIC_SINK", "K_SINK"])
@pytest.mark.parametrize(
    "url",
    [
        "broker/s3cret",
        "ftp://u:s3cret@h",
        "http:///s3cret",
        "http://h:0/s3cret",
        "http://h/s3cret x",
    ],
)
def test_a_wrong_sink_is_refused_and_not_shown(variable, url):
    with pytest.raises(SettingsError, match=f"^{variable} must be one URL") as refusal:
        load_settings({variable: url})
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("url", ["http://broker.ns.svc/a/b", "https://u:p@[::1]:8443?token=a@b"])
def test_the_sink_comes_before_knatives(url):
    assert load_settings({"OPMEDIC_SINK": f" {url}\n", "K_SINK": "http://other"}).sink == url
