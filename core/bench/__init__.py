"""The bench: does this wording make the model pick the right tool more often?

loading     load_suite: a TOML suite, a CSV of cases or a BFCL file, as a Suite (suite_file, case_file, cases_csv, bfcl)
            with its tools read from their sources (suite_tools)
run         prepare: a Bench that sends variants x cases x repeats, and keeps each Trial as it comes (arm, store)
trial       run_case: one case, step by step; scoring judges each reply (flaws, checks, bfcl_rules)
report      the figures, with their intervals and verdicts (pairing, stats); tables and junit lay them out
gate        a run against an earlier report (earlier, drift)
moments     a case from a request of a chat; authoring has the model draft more
saving      adds cases and variants to a suite file, which names the tools' sources (references)
edits       the chat's tool edits as one more variant
"""
