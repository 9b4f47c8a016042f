imports:
  lib: ../wrong/parts/library.yaml
graphs:
  start:
    - let: {name: you}
    - call: lib.greet
