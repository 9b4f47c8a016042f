plugins: [parts/unannotated.py, parts/gone.py]
graphs:
  start:
    - log: ${slug("A b")}
    - shout: hello
