from unittest import mock

import pytest

from functions.core.cures.steps import change, edit, remove_finalizers
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.fixing import staleness, tasks


def take_on_a_deleted_object(was_tried):
    gone = SUBSCRIPTION.parse({"metadata": {"namespace": "shop", "name": "db", "uid": "1"}})
    step = edit(gone, "Set the channel.", change("spec.channel", "a", "b"))
    api = mock.Mock(spec=["get"], **{"get.return_value": None})
    return tasks.take(api, step, "", 0, print, was_tried)


def test_a_patch_that_was_tried_may_have_removed_its_own_object():
    assert take_on_a_deleted_object(was_tried=True) is False


def test_a_first_try_on_a_deleted_object_ends_the_fix():
    with pytest.raises(tasks.Outdated, match="is gone"):
        take_on_a_deleted_object(was_tried=False)


def test_an_object_that_went_with_its_finalizer_neither_stops_nor_ends_the_fix():
    metadata = {"namespace": "shop", "name": "db", "uid": "1", "finalizers": ["x.io/a"]}
    step = remove_finalizers(SUBSCRIPTION.parse({"metadata": metadata}), "", "x.io/a", loses="x")
    api = mock.Mock(spec=["get"], **{"get.return_value": None})
    course = mock.Mock(steps=[step], steps_left=[step], done=0, tried=1)
    assert staleness.why_not_resumed(api, course) == ""
    assert tasks.take(api, step, "", 0, print, was_tried=False) is False
