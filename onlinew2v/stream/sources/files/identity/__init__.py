"""Know a file by its content.

content      a file's bytes, decompressed
prefix       the hashes of a file's first bytes
bookmarks    how far each file was learned
recognition  which bookmarks a file fits
"""
