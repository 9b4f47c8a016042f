start:
  - log: hello
