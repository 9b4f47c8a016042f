"""For nodes that deal with callers, brokers and other programs, or stand in for them in a trial."""

from scraper.connectors.brokers import LIBRARIES, BrokerUrl, Channel, Message
from scraper.runtime.services.live import Endpoint, Link, Messaging, Programs, Serving
from scraper.runtime.services.trial import Inlet, Sent, TrialEvents
