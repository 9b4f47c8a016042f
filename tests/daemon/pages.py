"""Finding things on the dashboard, and pressing them."""

import re


def section(page, name):
    return page.get_by_role("region", name=name)


def button(page, label):
    """A job's buttons have its name after their label."""
    return page.get_by_role("button", name=re.compile(f"^{re.escape(label)}(:|$)"))


def hurry(page):
    """Come back to the tab, which refreshes it."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
