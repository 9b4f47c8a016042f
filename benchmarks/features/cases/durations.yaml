zone: Europe/Berlin
args: {count: 100}
graphs:
  start:
    - each: ${range(0, count)}
    - let:
        length: ${read_duration(str(item % 9 + 1) + ' hr ' + str(item % 60) + ' mins')}
        start: ${from_seconds(1700000000) + item * 17m}
    - write: out.jsonl
      from:
        minutes: ${length / 1m}
        day: ${date(start + length)}
        renews: ${start.start_of('week').add_months(1).to_millis()}
