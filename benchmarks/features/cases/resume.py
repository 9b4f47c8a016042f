import asyncio
import json
import sys

import aiohttp

site, count, most = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])


async def save(session, url, out):
    async with session.get(url) as response:
        print(json.dumps({"url": url, "amount": (await response.json())["amount"]}), file=out)


async def main(out):
    out.seek(0)
    done = {json.loads(line)["url"] for line in out}
    urls = [url for id in range(count) if (url := f"{site}sale.json?id={id}") not in done]
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=8)) as session:
        await asyncio.gather(*(save(session, url, out) for url in urls[:most]))


with open("out.jsonl", "a+") as out:
    asyncio.run(main(out))
