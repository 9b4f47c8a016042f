graphs:
  greet:
    - log: Hello, ${upper(name)}
