"""The class of a parsed page. Importing it loads the parser, so get it through `lazy`."""

from selectolax.lexbor import LexborHTMLParser

# Each XML element's name and attributes in their own letter case, which lexbor does not keep.
Tags = dict[int, tuple[str, dict[str, str]]]


class Document(LexborHTMLParser):
    """Unlike its base class it can be weakly referenced. Each of its elements keeps it alive."""

    xml_tags: Tags | None = None
