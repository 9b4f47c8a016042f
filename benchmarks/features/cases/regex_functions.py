import csv
import re

GOOD, PATH, REST = map(re.compile, [r'" [23]\d\d ', r'"GET (\S+)', r"\.\d+ .*"])

with open("access.txt") as file, open("out.csv", "w", newline="") as out:
    writer = csv.writer(out)
    writer.writerow(["path", "client"])
    for line in file:
        if GOOD.search(line):
            path = PATH.search(line)
            writer.writerow([path[1] if path else "", REST.sub(".0", line.rstrip("\n"))])
