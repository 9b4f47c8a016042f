"""Short ways to call the client, over real sockets or over a mock on a virtual clock."""

import dataclasses

import httpx
import pytest
import trio
import trio.testing

from scraper.values.failures import Failure
from scraper.web.client import open_client
from scraper.web.settings import Policy, Request

_POLICY = {field.name for field in dataclasses.fields(Policy)}


def request(url, **options):
    policy = Policy(**{name: options.pop(name) for name in _POLICY & set(options)})
    return Request(url, policy, **options)


def run(scenario, clock=None, **settings):
    async def main():
        async with open_client(**settings) as client:
            return await scenario(client)

    return trio.run(main, clock=clock)


def fetch(url, **options):
    return run(lambda client: client.fetch(request(url, **options)))


def failure(url, **options):
    with pytest.raises(Failure) as caught:
        fetch(url, **options)
    return caught.value


async def fetch_all(client, urls, **options):
    """Fetches at once, and gives each page or exception in order."""
    results = [None] * len(urls)

    async def one(index, url):
        try:
            results[index] = await client.fetch(request(url, **options))
        except Exception as error:
            results[index] = error

    async with trio.open_nursery() as nursery:
        for index, url in enumerate(urls):
            nursery.start_soon(one, index, url)
    return results


class Web:
    """A mock of every host. `answer` takes an httpx request; `latency` takes the request too."""

    def __init__(self, answer=lambda _: httpx.Response(200), latency=lambda _: 0, robots=""):
        self.answer, self.latency, self.robots = answer, latency, robots
        self.requests, self.times, self.crowds = [], [], []
        self.robots_reads = 0
        self._active = 0

    def run(self, scenario, **settings):
        clock = trio.testing.MockClock(autojump_threshold=0)
        return run(scenario, clock, transport=httpx.MockTransport(self._handle), **settings)

    def fetch_all(self, urls, **options):
        return self.run(lambda client: fetch_all(client, urls, **options))

    async def _handle(self, request):
        if request.url.path == "/robots.txt":
            self.robots_reads += 1
            return self.robots() if callable(self.robots) else httpx.Response(200, text=self.robots)
        self._active += 1
        self.requests.append(request)
        self.times.append(trio.current_time())
        self.crowds.append(self._active)
        try:
            await trio.sleep(self.latency(request))
        finally:
            self._active -= 1
        return self.answer(request)
