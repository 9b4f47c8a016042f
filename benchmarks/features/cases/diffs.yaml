args: {count: 1}
graphs:
  start:
    - let:
        old: ${join(['Clause ' + str(n) + '.' for n in range(0, 500)], '\n')}
    - each: ${range(0, count)}
    - write: out.jsonl
      from:
        change: ${diff(old, old.replace(' ' + str(item % 500) + '.', ' withdrawn.'))}
