"""Tuning: a model rewrites the descriptions from the misses, and cases that it never saw say whether that helped.

tuning      prepare_tuning: shares out the budget, searches, and then asks the held-out cases
split       which cases the search may see
search      gepa's search, with our bench as its judge and our client as its writer (writer)
ledger      every request, counted, and kept on disk by its content
outcome     the verdict, and the rewrite as a diff, a variant or JSON
"""
