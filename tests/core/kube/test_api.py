import pytest

from functions.core.kube.api import Api, Pacer
from functions.core.kube.connection import Response
from functions.core.model.errors import OutOfTime, TooSlow, Unavailable
from functions.core.model.objects import Query
from functions.core.resources.workloads import DEPLOYMENT


class Silent:
    def send(self, *_):
        raise TooSlow("no answer")


@pytest.mark.parametrize(("seconds", "is_cut_short"), [(60, False), (2, True)])
def test_a_timeout_says_if_the_request_had_less_than_its_usual_time(seconds, is_cut_short):
    with pytest.raises(TooSlow) as failure:
        Api(Silent(), seconds, call_seconds=5).page(Query(DEPLOYMENT))
    assert str(failure.value).startswith("out of time") == is_cut_short


class Throttling:
    def __init__(self, times, seconds="0"):
        self.answers = [Response(429, {"Retry-After": seconds}, b"")] * times
        self.sent = 0

    def send(self, *_):
        self.sent += 1
        return self.answers.pop() if self.answers else Response(200, {}, {"items": []})


def test_a_throttled_read_is_tried_ten_more_times_but_not_for_ever():
    assert Api(Throttling(10), pacer=Pacer(1e6)).page(Query(DEPLOYMENT)).objects == []
    with pytest.raises(Unavailable, match="429"):
        Api(Throttling(20), pacer=Pacer(1e6)).page(Query(DEPLOYMENT))


def test_throttling_is_not_waited_out_past_the_deadline_or_for_a_write():
    late, write = Throttling(1, "50"), Throttling(1)
    with pytest.raises(OutOfTime):
        Api(late, 20, pacer=Pacer(1e6)).page(Query(DEPLOYMENT))
    with pytest.raises(Unavailable):
        Api(write, pacer=Pacer(1e6)).delete(DEPLOYMENT.ref("a", "b"), {})
    assert late.sent == write.sent == 1
