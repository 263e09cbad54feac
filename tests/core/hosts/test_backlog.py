import time

from functions.core.hosts.standalone.backlog import TaskBacklog
from functions.core.model.function import Change
from functions.core.resources.pods import POD


def change(name, uid="1", is_deleted=False):
    return Change(POD.ref("operators", name, uid), is_deleted, None)


def take(backlog, count, **how):
    taken = []
    for _ in range(count):
        job = backlog.take()
        taken.append((job.change.ref.name, job.change.ref.uid, job.change.is_deleted))
        backlog.finish(job, **{"was_costly": False, **how})
    return taken


def test_the_latest_change_of_an_object_keeps_the_place_of_its_first():
    backlog = TaskBacklog(2)
    assert all(map(backlog.put, [change("a"), change("b"), change("a", is_deleted=True)]))
    assert not backlog.put(change("c"))
    assert take(backlog, 2) == [("a", "1", True), ("b", "1", False)]
    assert backlog.put(change("c"))


def test_a_new_pod_of_the_same_name_does_not_hide_the_deletion_of_the_old():
    backlog = TaskBacklog(9)
    backlog.put(change("a", "old", is_deleted=True))
    backlog.put(change("a", "new"))
    assert take(backlog, 2) == [("a", "old", True), ("a", "new", False)]


def test_an_object_in_hand_or_at_rest_lets_others_go_first():
    backlog = TaskBacklog(9)
    backlog.put(change("a"))
    in_hand = backlog.take()
    backlog.put(change("a"))
    backlog.put(change("b"))
    assert take(backlog, 1) == [("b", "1", False)]
    backlog.finish(in_hand, was_costly=True)
    backlog.put(change("c"))
    assert [name for name, *_ in take(backlog, 2)] == ["c", "a"]


def test_what_is_planned_for_later_comes_once_and_leaves_room_for_changes():
    backlog, due = TaskBacklog(4), time.time() + 0.05
    for name in "aabcd":
        backlog.put_later(change(name), due)
    assert all(map(backlog.put, [change("x"), change("y")]))
    assert sorted(name for name, *_ in take(backlog, 4)) == ["a", "b", "x", "y"]
    assert time.time() >= due - 0.01
    backlog.close()
    assert backlog.take() is None
