"""The dashboard in Chromium, backed by the real evidence API and store."""

import pytest

from dradar_operator.cli.dashboard.access import render_redirect_page
from testbed.browser import open_browser
from tests.support.dashboard_client import (
    HOSTILE_TEXT,
    add_evaluation,
    add_trial,
    encode_codex_events,
    start_dashboard,
)
from tests.support.evidence_api_fixture import open_evidence_api
from tests.support.evolution_builders import build_evolution_results

BODY_TEXT_SCRIPT = "document.body.innerText"
BACKGROUND_COLOR_SCRIPT = "getComputedStyle(document.body).backgroundColor"
HEADING_ROW_COUNT_SCRIPT = "new Set([...document.querySelectorAll('h1')].map(heading => heading.offsetTop)).size"


@pytest.fixture
async def evidence_api(tmp_path):
    async with open_evidence_api(tmp_path / "store") as fixture:
        evaluation = add_evaluation(fixture)
        failed_task = add_trial(fixture, evaluation, 1, score=0)
        add_trial(fixture, evaluation, 2, arm="pi")
        output = encode_codex_events({"type": "agent_message", "text": HOSTILE_TEXT})
        await fixture.get_task_evidence(failed_task).write("jobs/agent.stdout", output)
        await fixture.get_task_evidence(failed_task).write("exports/patch.diff", f"+{HOSTILE_TEXT}{'x' * 999}".encode())
        fixture.results["night"] = build_evolution_results().model_dump_json().encode()
        yield fixture


@pytest.fixture
async def browser(evidence_api, tmp_path):
    """A browser that logged in through a redirect file, as the CLI does. Teardown checks its requests and errors."""
    async with start_dashboard(evidence_api) as login_url, open_browser(tmp_path / "profile") as browser:
        (tmp_path / "open.html").write_text(render_redirect_page(login_url))
        await browser.open_url((tmp_path / "open.html").as_uri())
        yield browser
        origin = login_url.partition("?")[0]
        assert [url for url in browser.requested_urls if not url.startswith((origin, "file:", "data:"))] == []
        assert browser.page_errors == []


async def click_element(browser, label):
    elements = "[...document.querySelectorAll('a, button')]"
    await browser.navigate_with_script(f"{elements}.find(element => element.textContent == '{label}').click()")


async def test_user_navigates_from_campaign_list_to_task_comparison(browser):
    assert "token" not in await browser.evaluate_expression("location.href + document.cookie")
    await click_element(browser, "night")
    await click_element(browser, "Timeline")
    assert (
        await browser.evaluate_expression("document.querySelector('rect.running').getBoundingClientRect().width") > 100
    )
    await click_element(browser, "Report")
    assert "Held-out gain: +85.7" in await browser.evaluate_expression(BODY_TEXT_SCRIPT)
    await click_element(browser, "Tasks")
    await browser.evaluate_expression(
        "document.querySelectorAll('[type=checkbox]').forEach(checkbox => checkbox.click())"
    )
    await click_element(browser, "Compare two selected tasks")
    for tab in ("Trajectory", "Patch"):
        await click_element(browser, tab)
        assert "<script>document.title=1</script>" in await browser.evaluate_expression(BODY_TEXT_SCRIPT)
        assert (
            await browser.evaluate_expression("document.title + document.images.length")
            == "night-1 and night-2 · dradar0"
        )

    for scheme, width, background, row_count in (("light", 1280, "255, 255, 255", 1), ("dark", 420, "18, 22, 27", 2)):
        await browser.emulate_display(scheme, width)
        assert await browser.evaluate_expression(BACKGROUND_COLOR_SCRIPT) == f"rgb({background})"
        assert await browser.evaluate_expression(HEADING_ROW_COUNT_SCRIPT) == row_count
        assert await browser.evaluate_expression("document.documentElement.scrollWidth") <= width


async def test_page_refreshes_without_reload_and_reports_refresh_errors(evidence_api, browser):
    await click_element(browser, "night")
    await browser.evaluate_expression("window.isSamePage = true; document.querySelector('[type=checkbox]').click()")
    add_trial(evidence_api, evidence_api.objects["dradarevals", "team", "night"], 2, arm="pi", score=1)
    await browser.wait_until("document.querySelector('.cells .passed')")
    assert (
        await browser.evaluate_expression("window.isSamePage && document.querySelector(':checked').value") == "night-1"
    )
    del evidence_api.objects["dradarevals", "team", "night"]
    await browser.wait_until(f"{BODY_TEXT_SCRIPT}.includes('Out of date: there is no campaign')")
