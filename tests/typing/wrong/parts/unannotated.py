from scraper.api import function


@function()
def slug(text) -> str:
    return text.lower()
