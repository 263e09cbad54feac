import pytest

from functions.core.kube import recent
from functions.core.kube.recent import MOST_OBJECTS, Recent
from functions.core.model.errors import Unavailable
from functions.core.model.objects import Query
from functions.core.resources.pods import POD
from functions.core.resources.subscriptions import SUBSCRIPTION


def is_read(cache, namespace, kind=POD, size=1):
    reads = []
    cache.answer(Query(kind, namespace), lambda: reads.append(1) or [None] * size)
    return bool(reads)


def test_it_holds_no_more_than_its_limit_and_keeps_what_is_in_use():
    cache = Recent()
    assert is_read(cache, "", size=10 * MOST_OBJECTS)
    for number in range(20):
        assert is_read(cache, f"team-{number}", size=MOST_OBJECTS // 10)
        assert not is_read(cache, "")

    assert [is_read(cache, name) for name in ("team-19", "team-0")] == [False, True]


def test_an_old_answer_is_read_again(monkeypatch):
    cache = Recent()
    is_read(cache, "a")
    monkeypatch.setattr(recent, "SECONDS", -1)
    assert is_read(cache, "a")


def test_a_write_outdates_its_kind_and_its_namespace():
    cache = Recent()
    scopes = [("", POD), ("a", SUBSCRIPTION), ("b", SUBSCRIPTION), ("", SUBSCRIPTION)]
    assert all(is_read(cache, *scope) for scope in scopes)

    cache.forget({POD}, {"a"})

    assert [is_read(cache, *scope) for scope in scopes] == [True, True, False, False]


def test_a_failed_read_is_no_answer():
    def fail():
        raise Unavailable

    cache = Recent()
    with pytest.raises(Unavailable):
        cache.answer(Query(POD, "a"), fail)
    assert is_read(cache, "a")
