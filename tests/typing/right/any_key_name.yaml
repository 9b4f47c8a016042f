# A key may have any name, including one that the checker's own code uses.
graphs:
  start:
    - {each: [1], put: to}
    - {each: [2], put: scope}
    - {each: [3], put: bindings}
    - log: ${to + scope + bindings}
