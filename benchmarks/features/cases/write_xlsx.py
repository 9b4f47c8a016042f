import sys

import openpyxl

book = openpyxl.Workbook(write_only=True)
sheet = book.create_sheet()
sheet.append(["id", "shop", "amount"])
for n in range(int(sys.argv[1])):
    sheet.append([n, f"shop {n % 500}", n / 4])
book.save("out.xlsx")
