graphs:
  start:
    - call: deeper
  deeper:
    - limit: 3
    - try: [dispatch: start]
      catch: [goto: deeper]
