streams:
  sales: {id: int, at: time}
  payments: {id: int, at: time}
graphs:
  start:
    - each: [1, 2, 3, 4, 5]
      concurrency: 1
    - changed: ${item}
      key: ${item}
    - {if: "${item == 4}", then: [fetch: "http://shop.test/slow"]}
    - {emit: sales, from: {id: "${item}", at: "${from_seconds(item)}"}}
    - {emit: payments, from: {id: "${6 - item}", at: "${from_seconds(item)}"}}
  by_time:
    - listen: sales
    - window: 3s
      time: ${item.at}
      aggregate: {ids: "${list(item.id)}"}
    - {fetch: "http://shop.test/slow"}
    - {write: time.jsonl, from: "${to_json(item.ids)}"}
  sliding:
    - listen: sales
    - window: 4s
      slide: 2s
      time: ${item.at}
      aggregate: {all: "${[count(), sum(item.id), min(item.id), max(item.id)]}"}
    - {write: sliding.jsonl, from: "${to_json(item.all)}"}
  intervals:
    - listen: sales
    - window: 2s
      results: intervals
      time: ${item.at}
      aggregate: {ids: "${list(item.id)}"}
    - {write: intervals.jsonl, from: "${to_json(item.ids)}"}
  by_count:
    - listen: sales
    - window: 2
      by: {odd: "${item.id % 2}"}
      aggregate: {ends: "${[first(item.id), last(item.id)]}"}
    - {write: count.jsonl, from: "${to_json(item.ends)}"}
  running:
    - listen: sales
    - window: all
      results: running
      aggregate: {total: "${sum(item.id)}"}
    - {write: running.jsonl, from: "${item.total}"}
  whole:
    - listen: sales
    - window: all
      aggregate: {mean: "${avg(item.id)}", best: "${top(item.id, 2)}"}
    - {write: all.jsonl, from: {mean: "${item.mean}", best: "${item.best}"}}
  paid:
    - pair: [sales, payments]
      on: {sales: "${sales.id}", payments: "${payments.id}"}
      time: {sales: "${sales.at}", payments: "${payments.at}"}
      within: 2s
    - {write: near.jsonl, from: "${sales.id}"}
  paid_at_all:
    - pair: [sales, payments]
      on: {sales: "${sales.id}", payments: "${payments.id}"}
    - {write: pairs.jsonl, from: "${sales.id}"}
