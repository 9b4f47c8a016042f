"""Typing a template and compiling it, in one walk.

Each rule gives a type together with a Python syntax tree. No text from a spec is ever parsed as
Python: names and literals only become constants in that tree.
"""
