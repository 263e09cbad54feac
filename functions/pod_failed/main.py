"""The functions that wake on pods."""

from functions.core.kinds import POD
from functions.pod_failed.wake import locks_of_pod, suspect_catalog_pod
from functions.serve import serve

replace_catalog_pod = serve("replace_catalog_pod", {POD: suspect_catalog_pod})
release_leader_lock = serve("release_leader_lock", {POD: locks_of_pod})
