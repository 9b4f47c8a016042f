# Python functions in a flow: `celsius` on one record, `median` and `trend` on a window's list.
plugins: [temperatures.py]
streams:
  readings: {degrees: float, unit: str}
graphs:
  summarise:
    - listen: readings
    - window: 1m
      aggregate:
        values: ${list(celsius(item))}
    - write: temperatures.csv
      from:
        minute: ${item.start}
        median: ${median(item.values)}
        trend: ${trend(item.values)}
