# A running sum, from kEPLr: a result for each event, over all events so far.
streams:
  events: {id: int}
graphs:
  add:
    - listen: events
    - window: all
      results: running
      aggregate:
        sum: ${sum(item.id)}
    - write: sums.csv
      from: {sum: "${item.sum}"}
