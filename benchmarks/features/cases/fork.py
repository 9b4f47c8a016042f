import asyncio
import json
import sys


async def times(number, factor):
    return number * factor


async def main(out):
    for number in range(int(sys.argv[1])):
        net, tax = await asyncio.gather(times(number, 100), times(number, 19))
        print(json.dumps({"gross": net + tax}), file=out)


with open("out.jsonl", "w") as out:
    asyncio.run(main(out))
