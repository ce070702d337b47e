from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.test import RequestFactory, override_settings

from core.errors import Clash
from jobs.tensorboard import passes

DEPLOYED = {"PUBLIC_URL": "https://gpus.example.com", "ALLOWED_HOSTS": ["gpus.example.com"]}


def test_a_deployment_has_no_tensorboard_until_it_has_a_domain(stack):
    request, job_id = RequestFactory().get("/", HTTP_HOST="gpus.example.com"), uuid4()
    request.session = SimpleNamespace(session_key="key")
    host = f"tb-{job_id.hex}.boards.example.net"

    with override_settings(**DEPLOYED), pytest.raises(Clash, match="GPUDECK_TENSORBOARD_DOMAIN"):
        passes.ticket_url(request, job_id)
    with override_settings(**DEPLOYED, TENSORBOARD_DOMAIN="boards.example.net"):
        assert passes.ticket_url(request, job_id).startswith(f"https://{host}/")
        assert passes.job_at(host) == job_id
        assert passes.job_at("gpus.example.com") is None
