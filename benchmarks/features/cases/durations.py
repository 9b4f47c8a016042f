import json
import re
import sys
from calendar import monthrange
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("Europe/Berlin")
PART = re.compile(r"(\d+) ?(h|m)")

with open("out.jsonl", "w") as out:
    for number in range(int(sys.argv[1])):
        parts = PART.findall(f"{number % 9 + 1} hr {number % 60} mins")
        length = timedelta(minutes=sum(int(n) * (60 if unit == "h" else 1) for n, unit in parts))
        start = datetime.fromtimestamp(1_700_000_000, UTC) + number * timedelta(minutes=17)
        day = start.astimezone(ZONE).date()
        monday = day - timedelta(day.weekday())
        year, month = monday.year + monday.month // 12, monday.month % 12 + 1
        renews = monday.replace(year, month, min(monday.day, monthrange(year, month)[1]))
        row = {
            "minutes": length / timedelta(minutes=1),
            "day": (start + length).astimezone(ZONE).date().isoformat(),
            "renews": int(datetime.combine(renews, time(), ZONE).timestamp()) * 1000,
        }
        print(json.dumps(row), file=out)
