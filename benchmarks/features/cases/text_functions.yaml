args: {count: 100}
graphs:
  start:
    - each: ${range(0, count)}
    - let:
        line: "Store: FISH &amp; CHIPS ON THE QUAY - ${item}, $1,${item % 900 + 100}.50"
    - let:
        parts: ${line.remove_prefix('Store:').split(' - ', 1)}
    - write: out.jsonl
      from:
        name: ${parts[0].trim(' :').unescape().title()}
        path: ${parts[1].quote()}
        price: ${parts[1].split(' ', 1)[1].read_number()}
