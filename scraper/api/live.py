"""For nodes that take or send events, so that `scraper test` can feed and observe them."""

from scraper.runtime.config import Sent
from scraper.runtime.facts import Ingress
from scraper.runtime.services.trial import TrialEvents

__all__ = ["Ingress", "Sent", "TrialEvents"]
