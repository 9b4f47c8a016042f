args: {id: 1, kind: "int"}
graphs:
  start:
    - log: $${id} costs $5 {each}
    - fetch: https://example.com/graphql
      json:
        query: "query($id: ID) { book(id: $id) { id } }"
        id: "id"
