"""The bench: does this wording make the model pick the right tool more often?

loading     load_suite: a TOML suite, a CSV of cases or a BFCL file, as a Suite (suite, suite_file, cases_csv, bfcl)
run         prepare: a Bench that sends variants x cases x repeats, and keeps each Trial as it comes (arm, store)
scoring     one reply against one case (flaws, checks, bfcl_rules)
report      the figures, with their intervals and verdicts (stats); tables lays them out as text
authoring   cases from a chat turn or from the model; saving adds them to a suite file
edits       the chat's tool edits as one more variant
"""
