"""Team secrets. We create and delete them in Kubernetes, and never read or keep their values."""

import json
from base64 import b64encode
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from django.shortcuts import get_object_or_404
from pydantic import Field, StringConstraints

from cluster.errors import Conflict
from cluster.gateway import kubernetes
from cluster.resources import Resource
from core.errors import Clash, NotAllowed, Refusal
from teams import audit, namespaces
from teams.access import Role
from teams.inputs import Input, Line, ObjectName, Required
from teams.models import Team, TeamSecret, User

SECRETS = Resource("", "v1", "secrets", "Secret")

# A line break that came along with a pasted token is never part of it.
Value = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)]


class SecretInput(Input):
    title: ClassVar[str]
    secret_type: ClassVar[str] = "Opaque"

    kind: str
    name: ObjectName = Field(title="Name")

    def data(self) -> dict[str, str]:
        raise NotImplementedError


class TokenSecret(SecretInput):
    """A value for an environment variable, such as HF_TOKEN."""

    title = "Token"

    kind: Literal["token"]
    key: Annotated[Line, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_.-]*$", title="Variable")]
    value: Value = Field(title="Value")

    def data(self) -> dict[str, str]:
        return {self.key: self.value}


class GitSecret(SecretInput):
    """For fetching code from a private repository over HTTPS."""

    title = "Git"
    secret_type = "kubernetes.io/basic-auth"

    kind: Literal["git"]
    username: Annotated[Line, Required, Field(title="User name")]
    password: Value = Field(title="Password or token")

    def data(self) -> dict[str, str]:
        return {"username": self.username, "password": self.password}


class RegistrySecret(SecretInput):
    """For pulling private images."""

    title = "Registry"
    secret_type = "kubernetes.io/dockerconfigjson"

    kind: Literal["registry"]
    server: Annotated[Line, Required, Field(title="Registry host")]
    username: Annotated[Line, Required, Field(title="User name")]
    password: Value = Field(title="Password or token")

    def data(self) -> dict[str, str]:
        login = {"auth": b64encode(f"{self.username}:{self.password}".encode()).decode()}
        return {".dockerconfigjson": json.dumps({"auths": {self.server: login}})}


class SshSecret(SecretInput):
    """A new key pair, with which a DeepSpeed or elastic Horovod launcher reaches its workers."""

    title = "SSH key"

    kind: Literal["ssh"]

    def data(self) -> dict[str, str]:
        key = rsa.generate_private_key(public_exponent=65537, key_size=3072)
        encodings, plain = serialization.Encoding, serialization.NoEncryption()
        private = key.private_bytes(encodings.PEM, serialization.PrivateFormat.OpenSSH, plain)
        public = key.public_key().public_bytes(
            encodings.OpenSSH, serialization.PublicFormat.OpenSSH
        )
        return {
            "id_rsa": private.decode(),
            "id_rsa.pub": public.decode(),
            # Every pod is a host never seen before.
            "config": "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n",
        }


KINDS: dict[str, Any] = {
    "token": TokenSecret,
    "registry": RegistrySecret,
    "git": GitSecret,
    "ssh": SshSecret,
}


def input_type(given: Mapping[str, Any]) -> tuple[str, type[SecretInput]]:
    kind = str(given.get("kind", "token")).strip().lower()
    if kind not in KINDS:
        raise Refusal(f"A secret's kind is one of {', '.join(KINDS)}.", field="kind")
    return kind, KINDS[kind]


def create(actor: User, team: Team, given: SecretInput) -> TeamSecret:
    with audit.recording(actor, "secret.create", given.name, namespace=team.namespace):
        if not actor.access.has_role(team.namespace, Role.MEMBER):
            raise NotAllowed("Only the team's members may add secrets.")
        data = given.data()
        metadata = {"name": given.name, "namespace": team.namespace, "labels": namespaces.OURS}
        manifest = SECRETS.manifest(metadata, type=given.secret_type, stringData=data)
        try:
            uid = kubernetes().create(SECRETS, manifest)["metadata"]["uid"]
        except Conflict:
            taken = f"{team.namespace} already has a Secret named {given.name}."
            raise Clash(taken, field="name") from None
        facts = {"kind": given.kind, "keys": list(data), "uid": uid, "created_by": actor}
        # A row may be left from a Secret that was deleted with kubectl.
        return TeamSecret.objects.update_or_create(
            facts, namespace=team.namespace, name=given.name
        )[0]


def delete(actor: User, team: Team, name: str) -> None:
    secret = get_object_or_404(TeamSecret.of(team.namespace), name=name)
    with audit.recording(actor, "secret.delete", name, namespace=team.namespace):
        if not actor.access.may_control(team.namespace, secret.created_by_id):
            raise NotAllowed("Only whoever added a secret, or a team admin, may delete it.")
        kubernetes().delete(SECRETS, team.namespace, name, uid=secret.uid)
        secret.delete()
