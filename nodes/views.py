from collections.abc import Callable

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from cluster.errors import ClusterError
from core.errors import Refusal
from nodes import actions, fleet, nvidia_smi, wiring
from nodes.inventory import NodeType
from nodes.panels import FleetQuery, cards_context, fleet_panels, node_panels
from nodes.state import NodeState
from teams.models import User
from teams.requests import PageRequest


@require_safe
def fleet_page(request: PageRequest) -> HttpResponse:
    query, now = FleetQuery.parse(request.GET), fleet.current()
    choices = {
        "model": [supply.model for supply in now.supplies],
        "pool": sorted({node.pool for node in now.by_name.values()} - {""}),
        "type": list(NodeType),
    }
    context = {"query": query, "choices": choices, **fleet_panels(request.user, query)}
    return render(request, "nodes/fleet.html", context)


@require_safe
def detail(request: PageRequest, name: str) -> HttpResponse:
    context = {"node": fleet.get_node(name), **node_panels(name, request.user)}
    return render(request, "nodes/detail.html", context)


@require_safe
def card(request: PageRequest, name: str, position: int) -> HttpResponse:
    """What the fleet map shows on hover."""
    context = cards_context(fleet.get_node(name), request.user.access.scope)
    return render(request, "nodes/tip.html", {**context, "position": position})


@require_POST
def cordon(request: PageRequest, name: str) -> HttpResponse:
    return _act(request, name, actions.cordon, "takes no new pods. Those on it keep running.")


@require_POST
def uncordon(request: PageRequest, name: str) -> HttpResponse:
    return _act(request, name, actions.uncordon, "takes new pods again.")


@require_POST
def remove_topology(request: PageRequest, name: str) -> HttpResponse:
    return _act(request, name, actions.remove_topology, "no longer uses that uploaded matrix.")


def _act(
    request: PageRequest, name: str, action: Callable[[NodeState, User], None], outcome: str
) -> HttpResponse:
    try:
        action(fleet.get_node(name), request.user)
        messages.success(request, f"{name} {outcome}")
    except ClusterError as error:
        messages.error(request, f"Could not change {name}. {error}")
    return redirect("nodes:detail", name)


@require_http_methods(["GET", "HEAD", "POST"])
def topology(request: PageRequest, name: str) -> HttpResponse:
    actions.check_control(request.user)
    node, text, problem = fleet.get_node(name), request.POST.get("text", ""), ""
    for_all_alike = request.POST.get("subject") == "alike"
    if request.method == "POST":
        try:
            if upload := request.FILES.get("file"):
                text = upload.read(nvidia_smi.LONGEST + 1).decode("utf-8-sig")
            actions.set_topology(node, request.user, text, for_all_alike=for_all_alike)
            return redirect("nodes:detail", name)
        except UnicodeError:
            problem = "This file is not UTF-8 text. Save it as that, or paste its text."
        except Refusal as refusal:
            problem = str(refusal)
    likeness = wiring.likeness(node)
    context = {
        "node": node,
        "text": text,
        "problem": problem,
        "for_all_alike": for_all_alike,
        "likeness": likeness,
        "alike": sum(
            n.derived(wiring.likeness) == likeness for n in fleet.current().by_name.values()
        ),
        "uploads": wiring.uploads_for([node]),
    }
    return render(request, "nodes/topology.html", context, status=400 if problem else 200)
