import asyncio
import json
import sys

import aiohttp


async def amount(session, id):
    async with session.get(f"{sys.argv[1]}sale.json?id={id}") as response:
        return (await response.json())["amount"]


async def main():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=8)) as session:
        return await asyncio.gather(*(amount(session, id) for id in range(int(sys.argv[2]))))


amounts = asyncio.run(main())
with open("out.jsonl", "w") as out:
    print(json.dumps({"sales": len(amounts), "total": sum(amounts)}), file=out)
