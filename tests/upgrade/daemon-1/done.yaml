
args: {n: {as: int}}
graphs: {start: [{write: done.jsonl, from: {n: '${n}'}, append: true}]}
