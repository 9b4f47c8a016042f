import csv
import gzip
import json
from datetime import datetime

with gzip.open("reviews.csv.gz", "rt", newline="") as file, open("out.jsonl", "w") as out:
    for row in csv.DictReader(file):
        at, stars = datetime.fromisoformat(row["at"]), int(row["stars"])
        votes = int(row["votes"]) if row["votes"] else None
        if row["verified"] == "true" and votes == 7:
            review = {"stars": stars, "text": row["text"], "at": int(at.timestamp() * 1000)}
            print(json.dumps(review), file=out)
