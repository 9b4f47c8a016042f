"""Recognising a login form that a site shows again, as it does after a wrong password."""

from collections.abc import Set
from typing import NamedTuple

from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.values.urls import same_site


class SentForm(NamedTuple):
    url: str
    fields: Set[str]
    """The names of those that the spec filled in."""

    def is_asked_for_by(self, page: Page) -> bool:
        """Whether the page has a form that asks for the same password and user name.

        A form with two passwords, or with a new one, is for signing up or changing the password.
        """
        if not (page.may_be_html and b"password" in page.body.lower()):
            return False
        try:
            passwords = page.root.css("input[type=password i]")
        except Failure:
            return False  # Whichever node reads the page will say what is wrong with it.
        for password in passwords:
            form = password
            while form.parent and form.tag not in ("form", "body"):
                form = form.parent
            names = {field.attrs.get("name") for field in form.css("input")}
            if (
                password.attrs.get("name") in self.fields
                and password.attrs.get("autocomplete") != "new-password"
                and len(form.css("input[type=password i]")) == 1
                and len(names & self.fields) >= min(2, len(self.fields))
            ):
                return same_site(page.url, self.url)
        return False
