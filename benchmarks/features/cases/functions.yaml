args: {count: 100}
functions:
  tidy(name): ${name.trim().replace('Store ', '').upper()}
  gross(net): ${round(net * 1.19, 2)}
graphs:
  start:
    - each: ${range(0, count)}
    - write: out.jsonl
      from:
        name: ${tidy(' Store no. ' + str(item))}
        price: ${item.gross()}
