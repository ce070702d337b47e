"""The page that shows whose jobs a drain would hit, and then drains."""

from collections import defaultdict

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from core.errors import Refusal
from jobs.models import Job
from nodes import actions, fleet
from nodes.units import gpus_by_pod
from teams.requests import PageRequest


@require_http_methods(["GET", "HEAD", "POST"])
def drain(request: PageRequest, name: str) -> HttpResponse:
    node, refused = fleet.get_node(name), {}
    pods = actions.preview_drain(node, request.user)
    if request.method == "POST":
        try:
            outcome = actions.drain(node, request.user, request.POST.getlist("uid"))
        except Refusal as error:
            messages.error(request, f"Could not drain {name}. {error}")
        else:
            evicted, refused = len(outcome.evicted), dict(outcome.refused)
            messages.success(request, f"{name} is cordoned. Pods evicted: {evicted}.")
            if not refused:
                return redirect("nodes:detail", name)
            pods = [pod for pod in dict.fromkeys([*pods, *refused]) if pod in refused]
    jobs = Job.objects.select_related("owner").in_bulk({pod.job_id for pod in pods})
    by_job = defaultdict(list)
    for pod in pods:
        by_job[jobs.get(pod.job_id) or pod].append(pod)
    context = {
        "node": node,
        "hit": by_job,
        "jobs": jobs,
        "refused": refused,
        "gpus": gpus_by_pod(pods),
    }
    return render(request, "dashboard/drain.html", context)
