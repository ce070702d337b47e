"""What every template can use."""

from collections.abc import Hashable
from datetime import timedelta
from functools import cache, lru_cache
from typing import Any

import jinja2
from django.conf import settings
from django.contrib.messages import get_messages
from django.http import HttpRequest
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone

from jobs.kinds import BY_TYPE, WITH_FORMS
from jobs.kinds.base import Family
from jobs.status import Status
from nodes.metrics.charts import RANGES
from teams.access import Role
from teams.models import User
from teams.panels import common_panels


def environment(**options: Any) -> jinja2.Environment:
    options |= {"undefined": jinja2.StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    env = jinja2.Environment(**options)
    env.globals |= {
        "url": _url,
        "static": cache(static),
        "now": timezone.now,
        "timedelta": timedelta,
        "Status": Status,
        "Family": Family,
        "form_kinds": WITH_FORMS.values(),
        "kinds_by_type": BY_TYPE,
        "chart_ranges": RANGES,
        "is_sandbox": settings.SANDBOX_BANNER,
        "Role": Role,
        "has_sso": bool(settings.SSO_ISSUER),
        "is_read_only": settings.READ_ONLY,
    }
    env.filters |= {"duration": _duration, "number": "{:,}".format, "amount": _amount}
    return env


def page_context(request: HttpRequest) -> dict[str, Any]:
    user = getattr(request, "user", None)  # an early failure comes before the middleware
    if not isinstance(user, User):
        return {}
    return {"me": user, "messages": get_messages(request), **common_panels(user)}


@lru_cache(maxsize=4096)
def _url(name: str, *args: Hashable, **query: Hashable) -> str:
    return reverse(name, args=args, query=query)


def _amount(value: float, places: int = 2) -> str:
    """With no more decimals than it needs."""
    text = f"{value:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def _duration(span: timedelta) -> str:
    """The two largest units, such as `3h 5m`."""
    minutes, seconds = divmod(max(int(span.total_seconds()), 0), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes}m"
    return f"{minutes}m {seconds}s" if minutes else f"{seconds}s"
