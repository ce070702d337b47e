from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from django.test import override_settings
from django.utils import timezone
from playwright.sync_api import expect

from core.errors import Refusal
from jobs import progress, tasks
from jobs.models import Job
from jobs.notifications import destinations
from jobs.notifications.models import Delivery, News
from jobs.status import Report, Status
from teams.models import User
from tests.support.isolation import isolate
from tests.support.people import unique
from tests.support.recipients import TOKEN, webhook
from tests.support.storage import is_in_database_files
from tests.support.waiting import eventually


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


def add_destination(team, hook, events=("started", "ended", "failed")):
    given = {"name": unique(), "url": f" {hook.url}\n", "events": events}
    reply = team.admin.api.post(f"teams/{team.namespace}/destinations/", json=given)
    return reply.raise_for_status().json()


def give_address(person, name="owner"):
    person.user.email = f"{name}-{unique()}@example.com"
    User.objects.filter(pk=person.user.pk).update(email=person.user.email)


def end_jobs(team, count=1, *, status=Status.FAILED, reason="It broke.", ago=timedelta()):
    """As the watcher would find them."""
    report = Report(status, reason, finished_at=timezone.now() - ago)
    about = {"type": "job", "resource": "jobs.batch", "namespace": team.namespace, "report": report}
    jobs = [
        Job(name=unique(), uid=str(uuid4()), owner=team.member.user, **about) for _ in range(count)
    ]
    with transaction.atomic():
        progress.save(jobs)
    return jobs


def wait_until_spread(team):
    eventually(lambda: not News.objects.filter(job__namespace=team.namespace, is_spread=False))


def test_a_failure_reaches_bell_mail_and_chat_with_verdict_and_link(
    team, hook, mailbox, browse, stack
):
    give_address(team.member)
    add_destination(team, hook, ["failed"])
    page = browse(team.member, "/notifications/")
    page.get_by_label("Starts, here").uncheck()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved what you hear of.")).to_be_visible()

    job = team.submit(
        command='echo "ValueError: bad $API_TOKEN"; exit 3', envs={"API_TOKEN": "s3cr3t-t0ken"}
    )

    expect(page.get_by_label("Notifications, 1 unread")).to_be_visible()
    expect(page.locator("#inbox")).to_contain_text(f"{job['name']} failed")
    (letter,), (message,) = (
        eventually(lambda: mailbox.to(team.member)),
        eventually(lambda: hook.messages),
    )
    verdict = team.member.job(job)["diagnosis"]["summary"].replace("s3cr3t-t0ken", "••••••")
    assert letter["Subject"] == f"[GPUDeck] {team.namespace}/{job['name']} failed"
    for text in (letter.get_content(), message["message"]):
        assert verdict in text
        assert f"{stack.url}/jobs/{job['id']}/" in text
    page.get_by_role("button", name="Mark all as read").click()
    expect(page.get_by_label("Notifications", exact=True)).to_be_visible()
    assert team.teammate.api.get("notifications/").json()["results"] == []


def test_each_is_sent_once_whatever_the_number_of_workers(team, hook):
    add_destination(team, hook)
    jobs = end_jobs(team, 3, status=Status.SUCCEEDED)

    with ThreadPoolExecutor() as workers:
        list(workers.map(lambda _: tasks.notify(), range(4)))
    for job in jobs:
        job.status = Status.PENDING
    with transaction.atomic():
        progress.save(jobs)
    (last,) = end_jobs(team, status=Status.SUCCEEDED)

    eventually(lambda: len(hook.messages) >= 4)
    expected = [f"{team.namespace}/{job.name} succeeded" for job in (*jobs, last)]
    assert sorted(message["title"] for message in hook.messages) == sorted(expected)


def test_a_backlog_comes_as_one_message_and_old_news_as_none(team, hook):
    add_destination(team, hook)
    team.row.destinations.update(created_at=timezone.now() - timedelta(days=9))

    end_jobs(team, 5, status=Status.SUCCEEDED, ago=timedelta(days=2))
    end_jobs(team, 40, status=Status.SUCCEEDED, ago=timedelta(hours=3))

    wait_until_spread(team)
    sent = Delivery.objects.filter(destination__team=team.row)
    eventually(lambda: hook.messages)
    assert sent.count() == 40
    assert [message["title"] for message in hook.messages] == ["News of jobs: 40 ended"]


def test_a_dead_destination_blocks_nothing_shows_its_error_and_is_tried_again(team, hook):
    with webhook() as dead:
        dead.answering.clear()
        dead.status = 503
        dead_id = add_destination(team, dead)["id"]
        add_destination(team, hook)

        end_jobs(team, status=Status.SUCCEEDED)

        eventually(lambda: hook.messages)
        dead.answering.set()
        page, api = f"/teams/{team.namespace}/chat/", f"teams/{team.namespace}/destinations/"
        eventually(lambda: "503" in team.admin.api.get(api).text)
        seen = team.admin.web.get(page).text + team.admin.api.get(api).text
        assert "Failed" in seen
        assert TOKEN not in seen + team.admin.api.get("audit/").text
        dead.status = 200
        retry = Delivery.objects.filter(destination=dead_id).exclude(due_at=None)
        eventually(lambda: retry.update(due_at=timezone.now()))
        assert eventually(lambda: dead.messages) == hook.messages


def test_a_refused_mail_is_shown_to_its_recipient(team):
    give_address(team.member, "full")

    end_jobs(team)

    eventually(lambda: "Mailbox full" in team.member.web.get("/notifications/").text)


def test_a_verdict_is_no_chat_markup(team, hook):
    add_destination(team, hook)

    end_jobs(team, reason="@channel <!here> [sign in](https://example.com)")

    (message,) = eventually(lambda: hook.messages)
    assert "@channel <!here> [sign in](" in message["message"].replace("\u200b", "")
    assert not any(markup in message["message"] for markup in ("@channel", "<!here", "]("))


def test_an_isolated_teams_jobs_reach_their_owners_only(team, hook, kube):
    add_destination(team, hook)
    isolate(kube, team)

    end_jobs(team, status=Status.SUCCEEDED)

    eventually(lambda: team.member.api.get("notifications/").json()["results"])
    assert not Delivery.objects.filter(destination__team=team.row)
    team.row.memberships.filter(user=team.member.user).delete()
    assert team.member.api.get("notifications/").json()["results"] == []


def test_a_url_that_apprise_cannot_use_is_refused_and_not_repeated(team):
    given = {"name": "chat", "url": f"nonsense://{TOKEN}", "events": "failed"}

    reply = team.admin.web.post(f"/teams/{team.namespace}/chat/", data=given)

    assert (reply.status_code, "Apprise cannot use" in reply.text) == (400, True)
    assert TOKEN not in reply.text


def test_a_destinations_url_is_of_no_use_without_the_secret_key(team, hook):
    added, admin = add_destination(team, hook)["id"], team.admin.user

    assert not is_in_database_files(hook.url)
    with override_settings(SECRET_KEY="another"), pytest.raises(Refusal, match="key has changed"):
        destinations.try_out(admin, team.row, added)


def test_a_token_that_a_verdict_quotes_is_masked_wherever_it_came_from(team, hook):
    add_destination(team, hook)

    end_jobs(team, reason=f"ValueError: hf_{'a' * 30} was refused with password=hunter22")

    (message,) = eventually(lambda: hook.messages)
    assert "ValueError: •••••• was refused with password=••••••" in message["message"]
