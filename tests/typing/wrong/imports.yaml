imports:
  lib: parts/library.yaml
  gone: parts/gone.yaml
  self: imports.yaml
graphs:
  start:
    - call: lib.gret
    - call: gone.anything
    - let: {name: 1}
    - call: lib.greet
