- id: scraper-check
  name: scraper check
  description: Find mistakes in Scraper specs.
  language: python
  entry: scraper check
  # The whole folder, since a change to an import or a plugin can break a spec that is unchanged.
  args: [.]
  pass_filenames: false
  types_or: [yaml, json, python]
