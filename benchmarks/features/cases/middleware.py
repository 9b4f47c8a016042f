import asyncio
import json
import sys

import aiohttp


async def tagged(request, send):
    request.headers["X-Tag"] = request.url.path
    return await send(request)


async def sale(session, id):
    async with session.get(f"{sys.argv[1]}sale.json?id={id}", data=f"<id>{id}</id>") as response:
        following = str(response.links.get("next", {}).get("url", ""))
        return {"id": id, "amount": (await response.json())["amount"], "next": following}


async def main():
    connector = aiohttp.TCPConnector(limit=8)
    async with aiohttp.ClientSession(connector=connector, middlewares=[tagged]) as session:
        return await asyncio.gather(*(sale(session, id) for id in range(int(sys.argv[2]))))


with open("out.jsonl", "w") as out:
    for row in asyncio.run(main()):
        print(json.dumps(row), file=out)
