"""One id names either a schedule of ours or a Cron of Arena's. Pages and API need not care."""

from uuid import UUID

from django.http import Http404

from core.errors import Clash
from jobs.schedules import actions, crons, replies
from jobs.schedules.crons import Cron
from jobs.schedules.models import Schedule
from jobs.schedules.replies import ScheduleDetail, ScheduleRow
from teams.access import Scope
from teams.models import User


def rows(scope: Scope, **filters: str) -> list[ScheduleRow]:
    found = replies.schedule_rows(actions.visible_to(scope).filter(**filters))
    for cron in crons.visible_to(scope, **filters):
        found.append(replies.cron_row(cron, replies.cron_history(cron, scope)))
    return sorted(found, key=lambda row: (row.namespace, row.name))


def find(scope: Scope, id: UUID) -> Schedule | Cron | None:
    ours = actions.visible_to(scope).filter(pk=id).first()
    return ours or next(iter(crons.visible_to(scope, uid=str(id))), None)


def get(user: User, id: UUID) -> Schedule | Cron:
    if found := find(user.access.scope, id):
        return found
    raise Http404


def get_ours(user: User, id: UUID) -> Schedule:
    if isinstance(found := get(user, id), Cron):
        raise Clash("Arena's operator runs this one. Here it can be suspended, resumed or deleted.")
    return found


def detail(user: User, id: UUID) -> ScheduleDetail:
    if isinstance(found := get(user, id), Cron):
        return replies.cron_detail(found, user)
    return replies.schedule_detail(found, user)


def set_suspended(user: User, id: UUID, suspend: bool) -> None:
    if isinstance(found := get(user, id), Cron):
        crons.set_suspended(found, user, suspend)
    else:
        actions.set_suspended(found, user, suspend)


def delete(user: User, id: UUID) -> None:
    if isinstance(found := get(user, id), Cron):
        crons.delete(found, user)
    else:
        actions.delete(found, user)
