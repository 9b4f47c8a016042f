import csv
from collections import defaultdict

MINUTE = 60_000

windows = defaultdict(lambda: [0, 0])
with open("sales.csv", newline="") as file:
    for row in csv.DictReader(file):
        id, minute = int(row["id"]), int(row["at"]) // MINUTE
        for start in range(minute - 4, minute + 1):
            window = windows[start * MINUTE, row["shop"]]
            window[0] += 1
            window[1] = max(window[1], id)
with open("out.csv", "w", newline="") as out:
    writer = csv.writer(out)
    writer.writerow(["start", "shop", "sales", "latest"])
    writer.writerows([*key, *window] for key, window in windows.items())
