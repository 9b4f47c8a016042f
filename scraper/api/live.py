"""For nodes that deal with callers, brokers and other programs, or stand in for them in a trial."""

from scraper.connectors.brokers import LIBRARIES, BrokerUrl, Channel, Message
from scraper.runtime.config import Sent
from scraper.runtime.facts import Inlet
from scraper.runtime.services.endpoints import Endpoint, Link
from scraper.runtime.services.live import Messaging, Programs, Serving
from scraper.runtime.services.trial import TrialEvents
