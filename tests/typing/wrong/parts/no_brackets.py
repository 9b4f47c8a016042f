from scraper.api import function


@function
def twice(number: int) -> int:
    return number * 2
