"""The fixtures that open pages in Chromium."""

import asyncio
import os
from contextlib import ExitStack

import pytest
from django.conf import settings
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import launch

os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright's sync API keeps an event loop running
expect.set_options(timeout=30_000)

# Playwright is quicker than any person, and would click before a page's scripts have attached.
NO_CLICKS_WHILE_LOADING = """{
    const veil = new CSSStyleSheet();
    veil.replaceSync("html::after { content: ''; position: fixed; inset: 0; z-index: 9999 }");
    document.adoptedStyleSheets.push(veil);
    addEventListener("load", () => veil.replaceSync(""));
}"""


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        loop = asyncio.get_running_loop()
        yield launch(playwright), loop
        asyncio._set_running_loop(loop)


@pytest.fixture(scope="module")
def browser(chromium):
    """Playwright's loop counts as running only meanwhile, so other modules may run their own."""
    browser, loop = chromium
    asyncio._set_running_loop(loop)
    yield browser
    asyncio._set_running_loop(None)


@pytest.fixture
def browse(stack, browser):
    """Opens a tab, signed in as a `Person` if one is given. A console error fails the test."""
    errors = []

    def note(message):
        # The browser also logs the 4xx of a page that rightly refuses something.
        if (
            message.type == "error"
            and "the server responded with a status of 4" not in message.text
        ):
            errors.append(message.text)

    with ExitStack() as cleanup:

        def open_tab(who=None, path="/"):
            context = browser.new_context(
                base_url=stack.url, viewport={"width": 1440, "height": 900}
            )
            cleanup.callback(context.close)
            context.add_init_script(NO_CLICKS_WHILE_LOADING)
            if who:
                cookie = {"name": settings.SESSION_COOKIE_NAME, "value": who.session_key}
                context.add_cookies([{**cookie, "url": stack.url}])
            page = context.new_page()
            page.on("console", note)
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.goto(path)
            return page

        yield open_tab
        assert errors == []
