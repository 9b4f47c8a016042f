"""For nodes that deal with callers, brokers and other programs, or stand in for them in a trial."""

from scraper.ports.brokers import LIBRARIES, BrokerUrl, Channel, Message
from scraper.runtime.live import Endpoint, Link, Messaging, Programs, Serving
from scraper.runtime.trial import Inlet, Sent, TrialEvents
