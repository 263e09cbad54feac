"""The operator, for `kopf run`. It weighs Parcels, and refuses those that weigh nothing."""

import os

import kopf

GROUP = os.environ["PARCEL_GROUP"]


@kopf.on.startup()
def configure(settings, **_):
    settings.persistence.finalizer = f"{GROUP}/unload"
    networking = settings.networking
    networking.error_backoffs = networking.error_backoffs[: int(os.environ["RETRIES"])]
    settings.admission.server = kopf.WebhookServer(
        addr="0.0.0.0",
        port=9443,
        certfile="/tls/tls.crt",
        pkeyfile="/tls/tls.key",
        file_check_interval=86400,  # many servers never reload theirs
    )


@kopf.on.validate(GROUP, "v1", "parcels")
def check(spec, **_):
    if spec["grams"] <= 0:
        raise kopf.AdmissionError("A parcel must weigh something.")


@kopf.on.create(GROUP, "v1", "parcels")
@kopf.on.update(GROUP, "v1", "parcels")
def weigh(spec, meta, patch, **_):
    if spec["grams"] > 1000:
        raise kopf.TemporaryError("No van takes more than 1000 grams.", delay=5)
    patch.status.update(phase="Weighed", observedGeneration=meta["generation"])


@kopf.on.delete(GROUP, "v1", "parcels")
def unload(logger, **_):
    logger.info("Unloaded.")
