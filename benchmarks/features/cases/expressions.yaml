args: {count: 100}
graphs:
  start:
    - each: ${range(0, count)}
    - let:
        words: ${split('Lot ' + str(item) + ' of the Spring Sale', ' ')}
    - write: out.jsonl
      from:
        slug: ${join([lower(word) for word in words if len(word) > 2], '-')}
        longest: ${max([len(word) for word in words])}
        price: ${round(item * 1.19, 2)}
