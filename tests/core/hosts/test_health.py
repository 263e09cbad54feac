from functions.core.hosts import gunicorn_worker, http


def test_a_function_is_unhealthy_only_while_a_request_hangs(monkeypatch):
    with gunicorn_worker.Worker.turn_of({}):
        assert http.health().status_code == 200
        monkeypatch.setattr(gunicorn_worker, "HUNG_SECONDS", -1)
        assert http.health().status_code == 503
    assert http.health().status_code == 200
