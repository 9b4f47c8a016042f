"""For nodes and functions that read times as people print them."""

from scraper.extraction.printed_dates import read_date, read_time
