"""Who may reach what. A route, or a method of one, that has no line in `TABLE` fails."""

import json
import re
from functools import cached_property

import pytest
from django.conf import settings
from django.urls import get_resolver
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import sandbox.fleet
from dashboard import sockets
from jobs.models import Job
from jobs.presets.models import AcceleratorProfile, Preset, Template
from jobs.schedules.models import Schedule
from models_registry import actions
from models_registry.inputs import NewVersion
from models_registry.models import RegisteredModel
from teams import sign_in, tokens
from teams.access import Role
from teams.inputs import TokenInput
from teams.models import Team, TeamSecret, User
from tests.support.objects import batch_job
from tests.support.people import unique
from tests.support.quotas import NOWHERE
from tests.support.routes import routes_in
from tests.support.waiting import eventually

# The member owns the job and the token, and `lead` is the team's admin. `in` is a redirect to the
# sign-in page. A socket that opens answers 101. The last word names a body in `Props`.
PEOPLE = ("anonymous", "outsider", "viewer", "member", "lead", "admin")
TABLE = """
GET    /health                                                200 200 200 200 200 200
GET    /ready                                                 200 200 200 200 200 200
GET    /metrics                                               401 403 403 403 403 200
GET    /sign-in/                                              200 302 302 302 302 302
POST   /sign-in/                                              200 302 302 302 302 302
POST   /sign-in/sso/                                          404 404 404 404 404 404
GET    /sign-in/sso/callback/                                 404 404 404 404 404 404
GET    /sign-out/                                             302 200 200 200 200 200
POST   /sign-out/                                             302 302 302 302 302 302
OPTIONS /sign-out/                                            200 200 200 200 200 200
OPTIONS /deactivated/                                         200 200 200 200 200 200
GET    /deactivated/                                          200 200 200 200 200 200
GET    /welcome/<int:user_id>/<str:token>/                    403 302 302 302 302 302
GET    /invitation/<int:user_id>/<str:token>/                 200 200 200 200 200 200
POST   /invitation/<int:user_id>/<str:token>/                 400 400 400 400 400 400

GET    /                                                      in  200 200 200 200 200
GET    /search/                                               in  200 200 200 200 200
GET    /api/                                                  in  200 200 200 200 200
GET    /api/v1/schema/                                        401 200 200 200 200 200
WS     /ws/                                                   403 101 101 101 101 101
WS     /ws/overview/                                          403 101 101 101 101 101

GET    /account/password/                                     in  200 200 200 200 200
POST   /account/password/                                     in  400 400 400 400 400
GET    /account/tokens/                                       in  200 200 200 200 200
POST   /account/tokens/                                       in  200 200 200 200 200 token
POST   /account/tokens/<int:token_id>/revoke/                 in  404 404 302 404 302
GET    /api/v1/tokens/                                        401 200 200 200 200 200
POST   /api/v1/tokens/                                        401 201 201 201 201 201 name
DELETE /api/v1/tokens/<int:id>/                               401 404 404 204 404 204

GET    /users/                                                in  403 403 403 403 200
POST   /users/                                                in  403 403 403 403 200 user
GET    /users/<str:username>/                                 in  403 403 403 403 200
POST   /users/<str:username>/                                 in  403 403 403 403 302
POST   /users/<str:username>/activate/                        in  403 403 403 403 302
POST   /users/<str:username>/deactivate/                      in  403 403 403 403 302
POST   /users/<str:username>/reset/                           in  403 403 403 403 200
GET    /api/v1/users/                                         401 403 403 403 403 200
POST   /api/v1/users/                                         401 403 403 403 403 201 user
GET    /api/v1/users/<str:username>/                          401 403 403 403 403 200
PATCH  /api/v1/users/<str:username>/                          401 403 403 403 403 200
POST   /api/v1/users/<str:username>/reset/                    401 403 403 403 403 200

GET    /teams/                                                in  200 200 200 200 200
POST   /teams/                                                in  403 403 403 403 302 name
GET    /teams/<slug:namespace>/                               in  404 200 200 200 200
POST   /teams/<slug:namespace>/                               in  404 403 403 302 302 members
POST   /teams/<slug:namespace>/members/<str:username>/        in  404 403 403 302 302 role
POST   /teams/<slug:namespace>/members/<str:username>/remove/ in  404 403 403 302 302
GET    /teams/<slug:namespace>/guard-rails/                   in  404 200 200 200 200
POST   /teams/<slug:namespace>/guard-rails/                   in  404 403 403 403 302
GET    /teams/<slug:namespace>/secrets/                       in  404 200 200 200 200
POST   /teams/<slug:namespace>/secrets/                       in  404 403 302 302 302 secret
POST   /teams/<slug:namespace>/secrets/<str:secret>/delete/   in  404 403 302 302 302
GET    /teams/<slug:namespace>/invite/                        in  404 403 403 403 200
POST   /teams/<slug:namespace>/invite/                        in  404 403 403 403 200 newcomer
GET    /teams/<slug:namespace>/settings/                      in  404 403 403 403 200
POST   /teams/<slug:namespace>/settings/                      in  404 403 403 403 302 name
POST   /teams/<slug:namespace>/delete/                        in  404 403 403 403 302
GET    /api/v1/teams/                                         401 200 200 200 200 200
POST   /api/v1/teams/                                         401 403 403 403 403 201 name
GET    /api/v1/teams/<slug:namespace>/                        401 404 200 200 200 200
PATCH  /api/v1/teams/<slug:namespace>/                        401 404 403 403 403 200 name
DELETE /api/v1/teams/<slug:namespace>/                        401 404 403 403 403 204
GET    /api/v1/teams/<slug:namespace>/grants/                 401 404 200 200 200 200
PUT    /api/v1/teams/<slug:namespace>/grants/                 401 404 403 403 403 200 grants
GET    /api/v1/teams/<slug:namespace>/secrets/                401 404 200 200 200 200
POST   /api/v1/teams/<slug:namespace>/secrets/                401 404 403 201 201 201 secret
DELETE /api/v1/teams/<slug:namespace>/secrets/<str:secret>/   401 404 403 204 204 204
POST   /api/v1/teams/<slug:namespace>/members/                401 404 403 403 200 200 members
PATCH  /api/v1/teams/<slug:namespace>/members/<str:username>/ 401 404 403 403 200 200 role
DELETE /api/v1/teams/<slug:namespace>/members/<str:username>/ 401 404 403 403 204 204

GET    /teams/<slug:namespace>/quota/                         in  404 200 200 200 200
GET    /teams/<slug:namespace>/quota/edit/                    in  404 403 403 403 200
POST   /teams/<slug:namespace>/quota/edit/                    in  404 403 403 403 302
GET    /api/v1/teams/<slug:namespace>/quota/                  401 404 200 200 200 200
WS     /ws/teams/<slug:namespace>/quota/                      403 403 101 101 101 101
GET    /teams/<slug:namespace>/usage/                         in  404 200 200 200 200
GET    /usage/                                                in  200 200 200 200 200
GET    /usage/export/                                         in  200 200 200 200 200
GET    /usage/prices/                                         in  403 403 403 403 200
POST   /usage/prices/                                         in  403 403 403 403 302 currency
GET    /api/v1/usage/                                         401 200 200 200 200 200
GET    /api/v1/usage/charts/                                  401 200 200 200 200 200
GET    /api/v1/usage/prices/                                  401 200 200 200 200 200
PUT    /api/v1/usage/prices/                                  401 403 403 403 403 200 currency

GET    /usage/waste/                                          in  200 200 200 200 200
GET    /api/v1/usage/waste/                                   401 200 200 200 200 200
GET    /api/v1/jobs/<uuid:id>/waste/                          401 404 200 200 200 200
GET    /teams/<slug:namespace>/idle-policy/                   in  404 200 200 200 200
POST   /teams/<slug:namespace>/idle-policy/                   in  404 403 403 302 302 minutes
GET    /api/v1/teams/<slug:namespace>/idle-policy/            401 404 200 200 200 200
PUT    /api/v1/teams/<slug:namespace>/idle-policy/            401 404 403 403 200 200 minutes

GET    /notifications/                                        in  200 200 200 200 200
POST   /notifications/                                        in  302 302 302 302 302
POST   /notifications/read/<int:newest_id>/                   in  302 302 302 302 302
WS     /ws/notifications/                                     403 101 101 101 101 101
GET    /api/v1/notifications/                                 401 200 200 200 200 200
POST   /api/v1/notifications/read/                            401 400 400 400 400 400
GET    /api/v1/notifications/preferences/                     401 200 200 200 200 200
PUT    /api/v1/notifications/preferences/                     401 200 200 200 200 200 nothing
GET    /teams/<slug:namespace>/chat/                          in  404 403 403 403 200
POST   /teams/<slug:namespace>/chat/                          in  404 403 403 403 400 destination
POST   /teams/<slug:namespace>/chat/<int:destination_id>/test/ in 404 403 403 403 302
POST   /teams/<slug:namespace>/chat/<int:destination_id>/delete/ in 404 403 403 403 302
GET    /api/v1/teams/<slug:namespace>/destinations/           401 404 403 403 403 200
POST   /api/v1/teams/<slug:namespace>/destinations/           401 404 403 403 403 400 destination
DELETE /api/v1/teams/<slug:namespace>/destinations/<int:destination_id>/ 401 404 403 403 403 204
POST /api/v1/teams/<slug:namespace>/destinations/<int:destination_id>/test/ 401 404 403 403 403 400

GET    /audit/                                                in  403 403 403 200 200
GET    /api/v1/audit/                                         401 403 403 403 200 200
GET    /api/v1/audit/export/                                  401 403 403 403 200 200

GET    /jobs/                                                 in  200 200 200 200 200
GET    /jobs/new/                                             in  200 200 200 200 200
POST   /jobs/new/                                             in  400 400 302 302 302 spec
GET    /jobs/new/suggestions/                                 in  200 200 200 200 200
GET    /jobs/failing-nodes/                                   in  200 200 200 200 200
POST   /jobs/new/retype/                                      in  200 200 200 200 200 spec
POST   /jobs/new/preview/                                     in  200 200 200 200 200 spec
GET    /jobs/<uuid:job_id>/                                   in  404 200 200 200 200
GET    /jobs/<uuid:job_id>/manifest/                          in  404 200 200 200 200
GET    /jobs/<uuid:job_id>/tensorboard/                       in  404 302 302 302 302
POST   /jobs/<uuid:job_id>/stop/                              in  404 403 302 302 302
POST   /jobs/<uuid:job_id>/delete/                            in  404 403 302 302 302
POST   /jobs/<uuid:job_id>/suspend/                           in  404 403 302 302 302
POST   /jobs/<uuid:job_id>/resume/                            in  404 403 302 302 302
POST   /jobs/<uuid:job_id>/rerun/                             in  404 302 302 302 302
GET    /jobs/<uuid:job_id>/clone/                             in  404 200 200 200 200
GET    /jobs/<uuid:job_id>/scale/                             in  404 403 302 302 302
POST   /jobs/<uuid:job_id>/scale/                             in  404 403 302 302 302
POST   /jobs/bulk/                                            in  400 400 400 400 400
POST   /jobs/bulk/run/                                        in  400 400 400 400 400
GET    /jobs/prune/                                           in  200 200 200 200 200
POST   /api/v1/jobs/bulk/                                     401 400 400 400 400 400
GET    /api/v1/jobs/prunable/                                 401 400 400 400 400 400
POST   /api/v1/jobs/<uuid:id>/suspend/                        401 404 403 409 409 409
POST   /api/v1/jobs/<uuid:id>/resume/                         401 404 403 409 409 409
POST   /api/v1/jobs/<uuid:id>/rerun/                          401 404 403 201 201 201 nothing
GET    /api/v1/jobs/<uuid:id>/scale/                          401 404 200 200 200 200
POST   /api/v1/jobs/<uuid:id>/scale/                          401 404 403 400 400 400
GET    /api/v1/jobs/                                          401 200 200 200 200 200
POST   /api/v1/jobs/                                          401 403 403 201 201 201 spec
POST   /api/v1/jobs/sweep/                                    401 403 403 201 201 201 sweep
POST   /api/v1/jobs/import/                                   401 403 403 201 201 201 import
GET    /jobs/import/                                          in  200 200 200 200 200
POST   /jobs/import/                                          in  400 400 302 302 302 confirmed
POST   /jobs/import/draft/                                    in  200 200 200 200 200 import
POST   /jobs/import/preview/                                  in  200 200 200 200 200 import
GET    /api/v1/jobs/<uuid:id>/                                401 404 200 200 200 200
DELETE /api/v1/jobs/<uuid:id>/                                401 404 403 204 204 204
GET    /api/v1/jobs/<uuid:id>/logs/                           401 404 200 200 200 200
GET    /api/v1/jobs/<uuid:id>/charts/                         401 404 200 200 200 200
POST   /api/v1/jobs/<uuid:id>/stop/                           401 404 403 200 200 200
WS     /ws/jobs/                                              403 101 101 101 101 101
WS     /ws/jobs/<uuid:job_id>/                                403 403 101 101 101 101
WS     /ws/jobs/<uuid:job_id>/logs/                           403 403 101 101 101 101

GET    /jobs/new/offer/                                       in  200 200 200 200 200
POST   /templates/                                            in  200 200 200 200 200 spec
POST   /templates/<int:template_id>/delete/                   in  404 403 302 302 302
GET    /teams/<slug:namespace>/templates/                     in  404 200 200 200 200
POST   /teams/<slug:namespace>/templates/                     in  404 403 403 302 302 name
GET    /presets/                                              in  403 403 403 403 200
POST   /presets/                                              in  403 403 403 403 400
POST   /presets/<int:preset_id>/delete/                       in  404 403 403 302 302
GET    /presets/accelerators/                                 in  403 403 403 403 200
POST   /presets/accelerators/                                 in  403 403 403 403 400
POST   /presets/accelerators/<int:profile_id>/delete/         in  403 403 403 403 302
GET    /api/v1/templates/                                     401 200 200 200 200 200
POST   /api/v1/templates/                                     401 403 403 201 201 201 template
DELETE /api/v1/templates/<int:template_id>/                   401 404 403 204 204 204
GET    /api/v1/presets/                                       401 200 200 200 200 200
POST   /api/v1/presets/                                       401 404 403 403 201 201 preset
DELETE /api/v1/presets/<int:preset_id>/                       401 404 403 403 204 204
GET    /api/v1/accelerator-profiles/                          401 403 403 403 403 200
POST   /api/v1/accelerator-profiles/                          401 403 403 403 403 400 profile
DELETE /api/v1/accelerator-profiles/<int:profile_id>/         401 403 403 403 403 204

GET    /services/                                             in  200 200 200 200 200
GET    /services/new/                                         in  200 200 200 200 200
GET    /services/vllm/                                        in  200 200 200 200 200
GET    /services/<uuid:version_id>/update/                    in  404 403 200 200 200
POST   /services/<uuid:version_id>/update/                    in  404 403 400 400 400
POST   /services/<uuid:version_id>/roll-back/                 in  404 403 302 302 302
GET    /services/<uuid:version_id>/scale-to-zero/             in  404 403 200 200 200
POST   /services/<uuid:version_id>/scale-to-zero/             in  404 403 302 302 302
POST   /services/<uuid:version_id>/scale-back/                in  404 403 302 302 302
GET    /services/<slug:namespace>/<str:service>/              in  404 200 200 200 200
GET    /services/<slug:namespace>/<str:service>/traffic/      in  404 403 200 200 200
POST   /services/<slug:namespace>/<str:service>/traffic/      in  404 403 400 400 400
GET    /api/v1/services/                                      401 200 200 200 200 200
GET    /api/v1/services/<slug:namespace>/<str:service>/       401 404 200 200 200 200
PUT    /api/v1/services/<slug:namespace>/<str:service>/traffic/ 401 404 403 409 409 409 weights
GET    /api/v1/jobs/<uuid:version_id>/settings/               401 404 200 200 200 200
PATCH  /api/v1/jobs/<uuid:version_id>/settings/               401 404 403 400 400 400
POST   /api/v1/jobs/<uuid:version_id>/roll-back/              401 404 403 409 409 409
WS     /ws/services/                                          403 101 101 101 101 101
WS     /ws/services/<slug:namespace>/<str:service>/           403 403 101 101 101 101

GET    /schedules/                                            in  200 200 200 200 200
POST   /schedules/foretell/                                   in  200 200 200 200 200
GET    /schedules/time-zones/                                 in  200 200 200 200 200
GET    /schedules/<uuid:schedule_id>/                         in  404 200 200 200 200
GET    /schedules/<uuid:schedule_id>/edit/                    in  404 403 200 403 403
POST   /schedules/<uuid:schedule_id>/edit/                    in  404 403 400 403 403
POST   /schedules/<uuid:schedule_id>/suspend/                 in  404 403 302 302 302
POST   /schedules/<uuid:schedule_id>/resume/                  in  404 403 302 302 302
POST   /schedules/<uuid:schedule_id>/run/                     in  404 403 302 302 302
POST   /schedules/<uuid:schedule_id>/delete/                  in  404 403 302 302 302
GET    /api/v1/schedules/                                     401 200 200 200 200 200
POST   /api/v1/schedules/                                     401 403 403 201 201 201 schedule
GET    /api/v1/schedules/<uuid:schedule_id>/                  401 404 200 200 200 200
PUT    /api/v1/schedules/<uuid:schedule_id>/                  401 404 403 200 403 403 schedule
DELETE /api/v1/schedules/<uuid:schedule_id>/                  401 404 403 204 204 204
POST   /api/v1/schedules/<uuid:schedule_id>/suspend/          401 404 403 204 204 204
POST   /api/v1/schedules/<uuid:schedule_id>/resume/           401 404 403 204 204 204
POST   /api/v1/schedules/<uuid:schedule_id>/run/              401 404 403 200 200 200
WS     /ws/schedules/                                         403 101 101 101 101 101
WS     /ws/schedules/<uuid:schedule_id>/                      403 403 101 101 101 101

GET    /models/                                               in  200 200 200 200 200
GET    /models/new/                                           in  403 403 200 200 200
POST   /models/new/                                           in  403 403 302 302 302 spec
GET    /models/of-job/<uuid:job_id>/                          in  404 404 404 404 404
GET    /models/of-job/<uuid:job_id>/register/                 in  404 403 409 409 409
POST   /models/of-job/<uuid:job_id>/register/                 in  404 403 409 409 409
GET    /models/<int:model_id>/                                in  404 200 200 200 200
GET    /models/<int:model_id>/edit/                           in  404 403 200 200 200
POST   /models/<int:model_id>/edit/                           in  404 403 400 400 400
POST   /models/<int:model_id>/delete/                         in  404 403 302 302 302
GET    /models/<int:model_id>/compare/                        in  404 302 302 302 302
GET    /models/<int:model_id>/versions/new/                   in  404 403 200 200 200
POST   /models/<int:model_id>/versions/new/                   in  404 403 302 302 302 source
GET    /models/<int:model_id>/versions/<int:number>/          in  404 200 200 200 200
GET    /models/<int:model_id>/versions/<int:number>/edit/     in  404 403 200 200 200
POST   /models/<int:model_id>/versions/<int:number>/edit/     in  404 403 400 400 400
POST   /models/<int:model_id>/versions/<int:number>/delete/   in  404 403 302 302 302
WS     /ws/models/                                            403 101 101 101 101 101
WS     /ws/models/<int:model_id>/                             403 403 101 101 101 101
WS     /ws/models/<int:model_id>/versions/<int:number>/       403 403 101 101 101 101
GET    /api/2.0/mlflow/<path:call>                            401 200 200 200 200 200

GET    /nodes/                                                in  200 200 200 200 200
GET    /nodes/<str:name>/                                     in  200 200 200 200 200
GET    /nodes/<str:name>/cards/<int:position>/                in  200 200 200 200 200
GET    /nodes/<str:name>/drain/                               in  403 403 403 403 200
POST   /nodes/<str:name>/drain/                               in  403 403 403 403 302
POST   /nodes/<str:name>/cordon/                              in  403 403 403 403 302
POST   /nodes/<str:name>/uncordon/                            in  403 403 403 403 302
GET    /nodes/<str:name>/topology/                            in  403 403 403 403 200
POST   /nodes/<str:name>/topology/                            in  403 403 403 403 400 text
POST   /nodes/<str:name>/topology/remove/                     in  403 403 403 403 302
GET    /api/v1/fleet/                                         401 200 200 200 200 200
GET    /api/v1/fleet/charts/                                  401 200 200 200 200 200
GET    /api/v1/nodes/                                         401 200 200 200 200 200
GET    /api/v1/nodes/<str:name>/                              401 200 200 200 200 200
GET    /api/v1/nodes/<str:name>/charts/                       401 200 200 200 200 200
GET    /api/v1/nodes/<str:name>/drain/                        401 403 403 403 403 200
POST   /api/v1/nodes/<str:name>/drain/                        401 403 403 403 403 200 no-pods
POST   /api/v1/nodes/<str:name>/cordon/                       401 403 403 403 403 204
POST   /api/v1/nodes/<str:name>/uncordon/                     401 403 403 403 403 204
PUT    /api/v1/nodes/<str:name>/topology/                     401 403 403 403 403 400 text
DELETE /api/v1/nodes/<str:name>/topology/                     401 403 403 403 403 204
WS     /ws/nodes/                                             403 101 101 101 101 101
WS     /ws/nodes/<str:name>/                                  403 101 101 101 101 101
"""
LINES = [line.split() for line in TABLE.splitlines() if line]
NODE = sandbox.fleet.NODES[0].name
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


class Props:
    """What one request's path and body are about. Each is made when first asked for."""

    def __init__(self, team, job):
        self.team, self.job = team, job

    def fill(self, route):
        values = {
            "<int:destination_id>": lambda: self.destination.pk,
            "<int:newest_id>": lambda: 0,
            "<int:id>": lambda: self.token.pk,
            "<int:model_id>": lambda: self.model.pk,
            "<int:number>": lambda: 1,
            "<path:call>": lambda: "registered-models/search",
            "<int:position>": lambda: 0,
            "<int:preset_id>": lambda: self.preset.pk,
            "<int:profile_id>": lambda: self.profile.pk,
            "<int:template_id>": lambda: self.template.pk,
            "<int:token_id>": lambda: self.token.pk,
            "<int:user_id>": lambda: self.colleague.pk,
            "<slug:namespace>": lambda: self.team.namespace,
            "<str:name>": lambda: NODE,
            "<str:service>": lambda: self.served.service,
            "<uuid:version_id>": lambda: self.served.pk,
            "<str:secret>": lambda: self.secret.name,
            "<str:token>": lambda: sign_in.one_time_path(self.colleague).split("/")[-2],
            "<str:username>": lambda: self.colleague.username,
            "<uuid:id>": lambda: self.job["id"],
            "<uuid:schedule_id>": lambda: self.schedule.pk,
            "<uuid:job_id>": lambda: self.job["id"],
        }
        return re.sub(r"<.+?>", lambda placeholder: str(values[placeholder[0]]()), route)

    def body(self, name="anything"):
        spec = {"type": "job", "image": "python:3", "command": "true", "gpuCount": 100}
        manifest = batch_job(self.team.namespace, unique(), gpus=100)
        return {
            "anything": lambda: {"email": ""},
            "currency": lambda: {"currency": "USD"},
            "import": lambda: {"text": json.dumps(manifest), "namespace": self.team.namespace},
            "confirmed": lambda: {**self.body("import"), "confirmed": ""},
            "destination": lambda: {"name": unique(), "url": "none", "events": ["failed"]},
            "minutes": lambda: {"warnAfterMinutes": 60, "stopAfterMinutes": 60},
            "grants": lambda: {"rdma": False},
            "secret": lambda: {"name": unique(), "key": "A", "value": "b"},
            "members": lambda: {"usernames": [self.colleague.username], "role": "viewer"},
            "name": lambda: {"name": unique()},
            "newcomer": lambda: {"username": unique(), "role": "viewer"},
            "nothing": dict,
            "no-pods": lambda: {"uids": []},
            "preset": lambda: {"name": "Small", "namespace": self.team.namespace},
            "profile": lambda: {"resource": "example.com/unused"},
            "template": lambda: {"name": unique(), "job": self.body("spec")},
            "role": lambda: {"role": "member"},
            "schedule": lambda: {"schedule": "@yearly", "job": self.body("spec")},
            "spec": lambda: {**spec, "name": unique(), "namespace": self.team.namespace},
            "sweep": lambda: {"variable": "SEED", "values": [1, 2], "job": self.body("spec")},
            "source": lambda: {"source": "s3://models/a"},
            "text": lambda: {"text": "not a matrix"},
            "token": lambda: {"name": "walk", "days": 1},
            "weights": lambda: {"weights": {"v1": 100}},
            "user": lambda: {"username": unique()},
        }[name]()

    @cached_property
    def colleague(self):
        user = User.objects.create_user(f"colleague-{unique()}")
        self.team.row.memberships.create(user=user, role=Role.VIEWER)
        return user

    @cached_property
    def destination(self):
        return self.team.row.destinations.get_or_create(
            defaults={"url": "none"}, name="Spare", events=[]
        )[0]

    @cached_property
    def preset(self):
        size = {"gpuCount": 1, "gpuModel": None, "cpu": None, "memory": None}
        return Preset.objects.get_or_create(team=self.team.row, name="Spare", resources=size)[0]

    @cached_property
    def profile(self):
        terms = {"resource": "example.com/unused", "volumes": [], "envs": {}}
        return AcceleratorProfile.objects.get_or_create(resource=terms["resource"], terms=terms)[0]

    @cached_property
    def template(self):
        facts = {"spec": {"type": "job"}, "saved_by": self.team.member.user}
        return Template.objects.create(team=self.team.row, name=unique(), **facts)

    @cached_property
    def model(self):
        owner = self.team.member.user
        model = RegisteredModel.objects.create(
            namespace=self.team.namespace, name=unique(), owner=owner
        )
        actions.create_version(owner, model, NewVersion(source="s3://models/a"))
        return model

    @cached_property
    def schedule(self):
        spec = self.body("spec")
        facts = {"name": spec["name"], "spec": spec, "terms": {"schedule": "@yearly"}}
        return Schedule.objects.create(
            namespace=self.team.namespace, owner=self.team.member.user, **facts
        )

    @cached_property
    def served(self):
        found = Job.objects.filter(namespace=self.team.namespace, service="walk")
        if not found.exists():
            self.team.submit(type="custom-serving", name="walk", restApiPort=80, **NOWHERE)
        return eventually(found.exclude(definition__latest="").first)

    @cached_property
    def secret(self):
        facts = {"kind": "token", "keys": [], "uid": "gone", "created_by": self.team.member.user}
        return TeamSecret.objects.create(namespace=self.team.namespace, name=unique(), **facts)

    @cached_property
    def token(self):
        return tokens.create(self.team.member.user, TokenInput(name="spare")).token


class Walk:
    def __init__(self, team, anonymous):
        self.team, self.anonymous = team, anonymous
        self.job = team.submit(gpuCount=100)
        anonymous.headers["X-CSRFToken"] = anonymous.cookies[settings.CSRF_COOKIE_NAME]

    def answer(self, who, method, route, *body):
        person = None if who == "anonymous" else getattr(self.team, who)
        props = Props(self.team, self.job)
        path = props.fill(route)
        if method == "WS":
            return self._open(person, path)
        is_api = route.startswith(("/api/v1/", "/api/2.0/"))
        client = (person.api if is_api else person.web) if person else self.anonymous
        is_safe = method in ("GET", "HEAD", "OPTIONS")
        payload = {} if is_safe else {"json" if is_api else "data": props.body(*body)}
        response = client.request(method, self.anonymous.base_url.join(path), **payload)
        if not is_safe and response.status_code < 400:
            self._repair(person, route)
        if response.headers.get("Location", "").startswith("/sign-in/?next="):
            return "in"
        return str(response.status_code)

    def _open(self, person, path):
        url = str(self.anonymous.base_url).rstrip("/")
        try:
            if person:
                person.socket(path).close()
            else:
                connect(url.replace("http", "ws") + path, origin=url).close()
        except InvalidStatus as refusal:
            return str(refusal.response.status_code)
        return "101"

    def _repair(self, person, route):
        """Puts back what a request that was allowed has taken away."""
        team = self.team
        if person and route == "/sign-out/":
            del person.web, person.session_key
        if route.endswith(("/cordon/", "/drain/")):
            team.admin.api.post(f"nodes/{NODE}/uncordon/").raise_for_status()
        if not Team.objects.filter(pk=team.row.pk).exists():
            team.row.save()
            for each, role in zip((team.viewer, team.member, team.lead), Role, strict=True):
                team.row.memberships.create(user=each.user, role=role)


def test_the_table_has_exactly_the_routes_that_exist():
    stated = {(method == "WS", route) for method, route, *_ in LINES}

    assert stated == {
        *((False, route) for route in routes_in(get_resolver().url_patterns)),
        *((True, route) for route in routes_in(sockets.routes)),
    }


@pytest.mark.timeout(600)
def test_each_route_answers_each_person_as_stated(team, visitor):
    walk, wrong = Walk(team, visitor()), []

    for method, route, *rest in LINES:
        stated, body = rest[: len(PEOPLE)], rest[len(PEOPLE) :]
        answers = [walk.answer(who, method, route, *body) for who in PEOPLE]
        if answers != stated:
            wrong.append(f"{method} {route} answers {' '.join(answers)}, not {' '.join(stated)}")

    assert not wrong, "\n".join(wrong)


def test_head_tells_an_outsider_no_more_than_get(team, visitor):
    walk = Walk(team, visitor())

    for method, route, _, stated, *_ in LINES:
        if method == "GET" and stated != "200":
            assert walk.answer("outsider", "HEAD", route) in (stated, "405"), route


def test_no_route_takes_a_method_that_is_not_stated(team, visitor):
    walk, stated = Walk(team, visitor()), {(method, route) for method, route, *_ in LINES}
    routes = {route for method, route in stated if method != "WS"}

    unstated = [
        f"{method} {route}"
        for route in sorted(routes)
        for method in METHODS
        if (method, route) not in stated and walk.answer("admin", method, route) != "405"
    ]

    assert not unstated, "\n".join(unstated)
