types:
  Book: {title: str, author: Autor}
  Author: {name: str}
  Tree: {children: [Tree]}
graphs:
  start:
    - decode: "{}"
      as: Author
    - log: ${item.nmae}
    - decode: "{}"
    - log: ${item.anything + 1}
