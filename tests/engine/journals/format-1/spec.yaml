# Stopped in the middle, this leaves a bit of everything in its journal.
args: {label: x}
graphs:
  start:
    - dispatch: [{write: rows.jsonl, from: first}, fail: kept for retry]
    - dispatch:
        - each: [1, 2, 3]
        - changed: ${item}
        - if: ${item == 3}
          then: [fetch: "http://shop.test/window"]
        - window: 1s
          time: ${from_millis(item)}
          aggregate: {all: "${list(item)}", mean: "${avg(item)}"}
        - {write: rows.jsonl, from: "${to_json(item.all)} ${item.mean}"}
    - dispatch:
        - visit: ${['http://shop.test/' + str(n) for n in range(18)]}
          to: [fetch: "${url}", once: "${len(url)}", {write: rows.jsonl, from: "${str(len(url))}"}]
    - let: {at: "${from_millis(5)}"}
    - try:
        - fork:
            - [let: {a: done}]
            - - each: [1, 2]
                do: [{if: "${item == 2}", then: [fetch: "http://shop.test/element"]}]
                collect: ${item}
          join: [a, items]
        - fail: ${a} ${sum(items)}
      catch:
        - {write: rows.jsonl, from: "${label} ${at} ${error.message}"}
