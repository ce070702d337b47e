from uuid import UUID

from django.http import HttpResponse, HttpResponseRedirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from jobs.actions import get_job
from jobs.tensorboard import passes
from teams.requests import PageRequest


@never_cache
@require_safe
def open_tensorboard(request: PageRequest, job_id: UUID) -> HttpResponse:
    return HttpResponseRedirect(passes.ticket_url(request, get_job(request.user, job_id).pk))
