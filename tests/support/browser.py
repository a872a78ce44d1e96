"""A page in headless Chromium. A script error or a breach of the content security policy fails the test."""

import shutil

import pytest


@pytest.fixture
async def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        context = await browser.new_context(viewport={"width": 1440, "height": 900}, locale="en-US", timezone_id="UTC")
        context.set_default_timeout(15_000)
        errors = []
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield await context.new_page()
        await browser.close()
    assert errors == []
