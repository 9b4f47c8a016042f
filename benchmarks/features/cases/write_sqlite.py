import sqlite3
import sys

sales = ({"id": n, "shop": f"shop {n % 500}", "amount": n / 4} for n in range(int(sys.argv[1])))
with sqlite3.connect("out.db") as database:
    database.execute("CREATE TABLE out (id INTEGER, shop TEXT, amount REAL)")
    database.executemany("INSERT INTO out VALUES (:id, :shop, :amount)", sales)
