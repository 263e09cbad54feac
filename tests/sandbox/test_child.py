from functions.sandbox.child import free_ports


def test_children_that_start_together_get_different_ports():
    assert len({free_ports(1)[0] for _ in range(500)}) == 500
