"""The schema.org items of a page, from JSON-LD, microdata and RDFa."""
