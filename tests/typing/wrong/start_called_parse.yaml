graphs:
  sign_in:
    - log: signing in
  parse:
    - log: parsing
