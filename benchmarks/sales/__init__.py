"""A data flow: a CSV file of sales, totalled by shop and minute."""
