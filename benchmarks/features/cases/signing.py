import asyncio
import hmac
import json
import os
import sys

import aiohttp


async def sale(session, id):
    signature = hmac.digest(os.environb[b"PATH"], b"%d" % id, "sha256").hex()
    async with session.get(f"{sys.argv[1]}sale.json?id={id}&signature={signature}") as response:
        return {"id": id, "amount": (await response.json())["amount"]}


async def main():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=8)) as session:
        return await asyncio.gather(*(sale(session, id) for id in range(int(sys.argv[2]))))


with open("out.jsonl", "w") as out:
    for row in asyncio.run(main()):
        print(json.dumps(row), file=out)
