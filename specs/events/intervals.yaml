# A mean for each stretch of time in which it holds, from JEPC's FAQ.
# An event counts for 2 ms from its arrival, so a result ends when an event comes or expires.
streams:
  numbers: {i: int}
graphs:
  means:
    - listen: numbers
    - keep: ${item.i / 1000 > 0.05}
    - window: 2ms
      results: intervals
      by:
        group: ${item.i % 4}
      aggregate:
        mean: ${avg(item.i)}
    - write: means.csv
      from:
        mean: ${item.mean}
        group: ${item.group}
        start: ${to_millis(item.start)}
        end: ${to_millis(item.end)}
