"""A published folder: its manifest, its versions' files, and what may be done to them.

The manifest says which versions exist and which one is live. Writing it is the one step that makes
any change visible, so a reader sees all of a change or none of it.
"""
