import pytest

from functions.core import writes
from functions.core.errors import ApiError
from functions.core.findings import Delete
from functions.core.kinds import POD
from functions.core.model import Object


@pytest.mark.parametrize("known", [{"uid": "1"}, {"resourceVersion": "1"}])
def test_no_request_is_made_without_a_whole_precondition(known):
    pod = Object(POD, {"metadata": {"name": "p", "namespace": "n", **known}})

    with pytest.raises(ApiError, match="no version"):
        writes.perform(None, Delete(pod))
