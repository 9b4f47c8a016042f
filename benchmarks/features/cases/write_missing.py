import sqlite3
import sys

database = sqlite3.connect("out.db")
database.execute("CREATE TABLE IF NOT EXISTS out (id UNIQUE, shop, amount, missing_since)")
database.execute("CREATE TEMP TABLE seen (id INTEGER PRIMARY KEY)")
for n in range(int(sys.argv[1])):
    sale = {"id": n, "shop": f"shop {n % 500}", "amount": n / 4}
    database.execute(
        "INSERT INTO out VALUES (:id, :shop, :amount, NULL) ON CONFLICT (id) "
        "DO UPDATE SET shop = :shop, amount = :amount, missing_since = NULL",
        sale,
    )
    database.execute("INSERT OR IGNORE INTO seen VALUES (:id)", sale)
database.execute(
    "UPDATE out SET missing_since = datetime() WHERE missing_since IS NULL AND id NOT IN seen"
)
database.commit()
