"""The kinds that opmedic reads or writes."""

from functions.core.model import Kind

POD = Kind("v1", "Pod", "pods")
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
EVENT = Kind("v1", "Event", "events")
NODE = Kind("v1", "Node", "nodes", namespaced=False)
NAMESPACE = Kind("v1", "Namespace", "namespaces", namespaced=False)
JOB = Kind("batch/v1", "Job", "jobs")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")
PRIORITY_CLASS = Kind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False)
CRD = Kind(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "customresourcedefinitions",
    namespaced=False,
)

OLM = "operators.coreos.com/v1alpha1"
CATALOG_SOURCE = Kind(OLM, "CatalogSource", "catalogsources")
SUBSCRIPTION = Kind(OLM, "Subscription", "subscriptions")
INSTALL_PLAN = Kind(OLM, "InstallPlan", "installplans")
CSV = Kind(OLM, "ClusterServiceVersion", "clusterserviceversions")

READ_BY_RULES = (
    *(POD, CONFIG_MAP, NODE, NAMESPACE, JOB, DEPLOYMENT, PRIORITY_CLASS, CRD),
    *(CATALOG_SOURCE, SUBSCRIPTION, INSTALL_PLAN, CSV),
)
