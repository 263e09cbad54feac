"""OpenShift's registry mirrors."""

from functions.core.model.face import Face, parts, text
from functions.core.model.objects import Kind, Listing, Object


class Mirrored(Face):
    source = text("source")

    def includes(self, repository: str) -> bool:
        if self.source.startswith("*."):
            return repository.partition("/")[0].endswith(self.source[1:])
        return f"{repository}/".startswith(f"{self.source}/")


class MirrorSet(Object):
    _by_digest = parts("spec.imageDigestMirrors", Mirrored)
    _by_digest_of_old = parts("spec.repositoryDigestMirrors", Mirrored)
    _by_tag = parts("spec.imageTagMirrors", Mirrored)

    def mirrors(self, repository: str) -> bool:
        sources = self._by_digest + self._by_digest_of_old + self._by_tag
        return any(each.includes(repository) for each in sources)


def _kind(api_version: str, name: str, plural: str) -> Kind[MirrorSet]:
    return Kind(api_version, name, plural, MirrorSet, namespaced=False, listing=Listing.ON_DEMAND)


TAG_MIRRORS = _kind("config.openshift.io/v1", "ImageTagMirrorSet", "imagetagmirrorsets")
DIGEST_MIRRORS = (
    _kind("config.openshift.io/v1", "ImageDigestMirrorSet", "imagedigestmirrorsets"),
    _kind(
        "operator.openshift.io/v1alpha1", "ImageContentSourcePolicy", "imagecontentsourcepolicies"
    ),
)
