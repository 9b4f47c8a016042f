plugins: [parts/unannotated.py, parts/gone.py, parts/no_brackets.py]
graphs:
  start:
    - log: ${slug("A b")}
    - shout: hello
